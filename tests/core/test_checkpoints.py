"""Reading and auditing whole models."""

import json
import math
import pickle

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save_file

import memlaw
from memlaw import InputError, audit_checkpoint, read_checkpoint
from memlaw.layers import parameters
from memlaw.layers.channels import channels_of
from tests.support import close_to

SMALL = {"vocab_size": 16, "hidden_size": 16, "num_hidden_layers": 2}
HYBRID = SMALL | {"intermediate_size": 8, "num_attention_heads": 2, "num_key_value_heads": 2}
HEADS = {"num_heads": 4, "head_dim": 8, "n_groups": 1, "state_size": 4, "chunk_size": 4}
# The configuration, the kind, and the type to save in.
MODELS = {
    "mamba": (SMALL, "mamba", "float32"),
    "falcon_mamba": (SMALL, "mamba", "bfloat16"),
    "jamba": (HYBRID | {"attn_layer_period": 2, "attn_layer_offset": 1, "num_experts": 1}, "mamba", "float16"),
    "zamba": (HYBRID | {"num_hidden_layers": 4, "attn_layer_period": 1, "attn_layer_offset": 0}, "mamba", "float32"),
    "mamba2": (SMALL | HEADS | {"time_step_limit": (0.02, math.inf)}, "mamba2", "bfloat16"),
    "bamba": (HYBRID | {"mamba_n_heads": 4, "mamba_d_state": 4, "attn_layer_indices": [1]}, "mamba2", "float32"),
    "zamba2": (HYBRID | {"n_mamba_heads": 4, "layers_block_type": ["mamba", "hybrid"]}, "mamba2", "float32"),
}


def random_model(name, settings):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_config(transformers.AutoConfig.for_model(name, **settings)).eval()
    for own, tensor in model.named_parameters():
        if own.endswith(("A_log", "dt_bias", "dt_proj.bias", "dt_proj_bias")):
            tensor.data.uniform_(*((-1, 2) if own.endswith("A_log") else (-8, -1)))
    return torch, model


def rates_of(layer):
    return np.array([each.rates for each in channels_of(**layer)])


@pytest.mark.parametrize("name", MODELS)
def test_the_decays_are_those_of_the_forward_pass(name, tmp_path):
    settings, kind, precision = MODELS[name]
    torch, model = random_model(name, settings)
    model.to(getattr(torch, precision)).save_pretrained(tmp_path, max_shard_size="8KB")
    assert (tmp_path / "model.safetensors.index.json").exists()
    found = read_checkpoint(tmp_path)
    mixers = {own: each for own, each in model.float().named_modules() if hasattr(each, "A_log")}
    assert list(found.layers) == list(mixers) and not found.skipped

    # A mixer without input has the step of its bias, and its state only decays.
    with torch.no_grad():
        for mixer in mixers.values():
            for tensor in (mixer.in_proj.weight, mixer.conv1d.bias):
                tensor.zero_()
        # Mamba resumes from a state one token at a time. Mamba-2 limits its step only when it takes several.
        count = 1 if kind == "mamba" else 2
        tokens = torch.ones((1, count), dtype=torch.long)
        cache = model(tokens, use_cache=True).cache
        for mixer in mixers.values():
            cache.get_recurrent_state(mixer.layer_idx).fill_(1)
        model(tokens, use_cache=True, cache=cache)
    for layer, mixer in zip(found.layers.values(), mixers.values(), strict=True):
        left = np.exp(-count * rates_of(layer))
        state = cache.get_recurrent_state(mixer.layer_idx).numpy().reshape(len(left), -1)
        assert layer["kind"] == kind and np.abs(state / left - 1).max() < 2e-6


def test_a_gated_delta_net_is_not_taken_for_mamba2(tmp_path):
    linear = {"linear_num_key_heads": 2, "linear_num_value_heads": 2, "num_experts": 0}
    _, model = random_model("qwen3_next", HYBRID | linear)
    model.save_pretrained(tmp_path)
    for source in (tmp_path, model.state_dict()):
        with pytest.raises(InputError, match=r"layers\.0\.linear_attn.*gated delta net"):
            read_checkpoint(source)


def test_a_nested_state_dict_is_read_and_a_model_itself_is_refused():
    nested = {"params": {0: {"seq": {"nu_log": [-3.0], "theta_log": [0.0]}}}, "epoch": 3}
    assert list(read_checkpoint(nested).layers) == ["params.0.seq"]
    with pytest.raises(InputError, match="state_dict"):
        read_checkpoint(object())


def test_s4d_and_lru_by_their_reference_names():
    rng = np.random.default_rng(0)
    real, imag, steps = rng.normal(size=(2, 3)), rng.uniform(0, 9, (2, 3)), rng.uniform(-5, -3, (4, 3))
    state = {
        "log_A_real": real, "A_imag": imag, "log_dt": steps[:2, 0], "C": np.zeros((2, 3, 2)),
        "shared.A_real": real, "shared.A_imag": imag, "shared.inv_dt": steps[:, :1],
        "untied.A_real": real, "untied.A_imag": imag, "untied.inv_dt": steps,
        "real.A_real": real, "real.inv_dt": steps[:2, :1], "real.C": np.zeros((1, 2, 3)),
        "flax/seq/nu_log": real[0], "flax/seq/theta_log": real[1] - 2,
        "stacked.params_log": np.array([real[0], real[1] - 2, imag[0]]),
    }  # fmt: skip
    A, unit = 1j * imag - np.exp(real), np.exp(-np.exp(real[0]) + 1j * np.exp(real[1] - 2))
    expected = {
        "": np.exp(A * np.exp(steps[:2, :1])),
        "flax/seq": [unit],
        "real": np.exp(A.real * np.exp(steps[:2, :1])),
        "shared": np.exp(np.vstack([A, A]) * np.exp(steps[:, :1])),
        "stacked": [unit],
        "untied": np.exp(np.vstack([A, A]) * np.exp(steps)),
    }
    found = read_checkpoint(state)
    assert list(found.layers) == list(expected) and not found.skipped
    for name, layer in found.layers.items():
        assert np.array([each.decays for each in channels_of(**layer)]) == pytest.approx(np.array(expected[name]))


ONES = np.ones((2, 3), dtype=np.float32)
UNREAD = [
    ({"A_log": ONES}, "no dt_proj.bias"),
    ({"dt_proj.bias": ONES[0]}, "dt_proj.bias, in no layer"),
    ({"A_log": ONES, "dt_proj.bias": ONES[0]}, "A_log [2, 3], dt_proj.bias [3]"),
    ({"A_log": ONES[0], "dt_bias": ONES.ravel()}, "A_log [3], dt_bias [6]"),
    ({"A_log": ONES[0], "dt_bias": ONES[0], "D": ONES[0], "b_proj.weight": ONES}, "gated delta net"),
    ({"A_log": ONES.astype(np.int8), "dt_bias": ONES[:, 0]}, "not in float64"),
    ({"A_log": ONES, "A_b_log": ONES, "dt_bias": ONES[:, 0]}, "A_b_log"),
    ({"A_real": ONES, "A_imag": ONES, "inv_dt": ONES, "P": ONES}, "low-rank"),
    ({"log_A_real": ONES, "log_dt": ONES[:, 0], "C": np.ones((2, 3, 2))}, "no A_imag"),
    ({"nu_log": ONES, "theta_log": ONES}, "nu_log [2, 3]"),
    ({"recurrent_param": ONES[0]}, "recurrent_param"),
]


@pytest.mark.parametrize(("tensors", "reason"), UNREAD, ids=lambda _: "")
def test_what_is_not_read_is_named(tensors, reason, tmp_path):
    state = {f"odd.{name}": each.copy() for name, each in tensors.items()} | {"nu_log": ONES[0], "theta_log": ONES[1]}
    save_file(state, tmp_path / "model.safetensors")
    for source in (state, tmp_path, tmp_path / "model.safetensors"):
        skipped = audit_checkpoint(source).skipped
        assert list(skipped) == ["odd"] and reason in skipped["odd"]


class Trap:
    def __reduce__(self):
        return pytest.fail, ("It was unpickled.",)


def test_bad_files_are_refused_with_the_remedy(tmp_path):
    def refusal(path):
        with pytest.raises(InputError) as error:
            read_checkpoint(path)
        assert error.value.code == "invalid_checkpoint"
        return str(error.value)

    assert "no .safetensors" in refusal(tmp_path) and "does not exist" in refusal(tmp_path / "absent")
    for name in ("pytorch_model.bin", "last.ckpt", "model.pt"):
        (tmp_path / name).write_bytes(pickle.dumps(Trap()))
        assert "weights_only" in refusal(tmp_path / name) and "pickle" in refusal(tmp_path)
    (first := tmp_path / "a.safetensors").write_bytes(pickle.dumps(Trap()))
    assert "not a whole safetensors file" in refusal(tmp_path)
    save_file({"weight": ONES}, first)
    assert "no Mamba" in refusal(tmp_path)
    save_file({"weight": ONES}, tmp_path / "b.safetensors")
    assert "Several files" in refusal(tmp_path)
    index = tmp_path / "model.safetensors.index.json"
    index.write_text(json.dumps({"weight_map": {"weight": first.name, "A_log": "c.safetensors"}}))
    assert "c.safetensors does not exist" in refusal(tmp_path)
    index.write_text("[1]")
    assert "not a JSON object" in refusal(tmp_path)
    with pytest.raises(InputError, match=r"deep\.2\.A_log: NaN"):
        audit_checkpoint({"deep.2.A_log": [math.nan], "deep.2.dt_bias": [0.0]})


def test_each_layer_gets_its_reach_and_its_risks(tmp_path):
    A_log, bias = np.array([[0, 1.5], [-1, 0.5], [1, 2]]), np.array([-4.0, -3, -1])
    state = {f"blocks.{n}.A_log": A_log - n for n in (10, 2)} | {f"blocks.{n}.dt_proj.bias": bias for n in (10, 2)}
    save_file({name: each.astype(ml_dtypes.bfloat16) for name, each in state.items()}, tmp_path / "model.safetensors")
    law = memlaw.Fractional(0.3, variance=2)
    found, rates = audit_checkpoint(tmp_path, law), np.exp(A_log - 2) * np.log1p(np.exp(bias))[:, None]
    assert [each.name for each in found.layers] == ["blocks.2", "blocks.10"]
    layer = found.layers[0]
    assert (layer.channels, layer.modes, layer.margin) == (3, 2, pytest.approx(rates.min()))
    assert layer.timescales[::2] == pytest.approx([1 / rates.max(), np.median(1 / rates), 1 / rates.min()])
    assert np.exp(-rates * layer.reach).max() == pytest.approx(0.01)
    assert np.median(np.exp(-rates * layer.median_reach).max(axis=1)) == pytest.approx(0.01)
    alone = sorted(memlaw.audit(law, parameters.from_rates(each)).risk for each in rates)
    assert [layer.best_channel_risk, layer.median_channel_risk, layer.worst_channel_risk] == pytest.approx(alone)
    assert layer.risk == close_to(memlaw.audit(law, parameters.from_rates(rates.ravel())).risk, 1e-9)
    assert layer.risk <= layer.readout_risk < alone[0] and found.zero_risk == memlaw.zero_memory_risk(law)
    assert audit_checkpoint(tmp_path).layers[0].risk is None
