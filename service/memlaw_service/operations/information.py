"""information/kl"""

import memlaw
from memlaw.information.kl import Divergence, divergence_curve
from memlaw_client.contract.information import KlReply, KlRequest, KlRow
from memlaw_client.contract.operations import INFORMATION_KL
from memlaw_service.operations.convert import positive, to_law
from memlaw_service.operations.handler import Handler


def _run(request: KlRequest) -> KlReply:
    law = to_law(request.law)
    reference = to_law(request.reference, "reference") if request.reference else None
    curve = divergence_curve(law, max(request.length), reference)
    return KlReply(rows=[_row(law, length, curve(length)) for length in request.length])


def _row(law: memlaw.Law, length: int, divergence: Divergence) -> KlRow:
    return KlRow(length=length, **{name: positive(value, law) for name, value in vars(divergence).items()})


def _cost(request: KlRequest) -> float:
    return (
        (1 + len(request.length)) * 2e-5
        if to_law(request.law).closed_log_determinant
        else 2e-2 + 4e-3 * len(request.length)
    )


KL = Handler(INFORMATION_KL, _run, _cost, row_bytes=320, rows_of="length")
