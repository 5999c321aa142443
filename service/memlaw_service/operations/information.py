"""information/kl"""

import memlaw
from memlaw_client.contract.information import KlReply, KlRequest, KlRow
from memlaw_client.contract.operations import INFORMATION_KL
from memlaw_service.operations.convert import positive, to_law
from memlaw_service.operations.handler import Handler


def _run(request: KlRequest) -> KlReply:
    law = to_law(request.law)
    reference = to_law(request.reference, "reference") if request.reference else None
    result = memlaw.kl_divergence(law, request.length, reference)
    columns = result.kl.tolist(), result.remainder.tolist(), result.conditional_kl.tolist()
    rows = [
        KlRow(
            length=length,
            kl=positive(kl, law),
            rate=positive(result.rate, law),
            remainder=positive(remainder, law),
            conditional_kl=positive(conditional_kl, law),
        )
        for length, kl, remainder, conditional_kl in zip(request.length, *columns, strict=True)
    ]
    return KlReply(rows=rows)


def _cost(request: KlRequest) -> float:
    rows = len(request.length)
    return 8e-5 + 5e-6 * rows if request.law.kind == "fractional" else 2e-2 + 4e-3 * rows


KL = Handler(INFORMATION_KL, _run, _cost, row_bytes=320, rows_of="length")
