import dataclasses

import pytest

from tests.random_shaders import differential, generator


# Ten programs from each of five batches, which differ in SPIR-V version and debug information.
@pytest.mark.parametrize("batch", range(5))
def test_buffers_are_the_same_before_and_after(batch):
    first = batch * differential.BATCH
    for seed, program, module in differential.compiled(range(first, first + 10)):
        differential.check(seed, program, module)


def test_a_seed_names_one_program():
    assert generator.generate(1) == generator.generate(1) != generator.generate(2)


def test_a_wrong_specialisation_is_caught(monkeypatch, tmp_path):
    monkeypatch.setattr(differential, "FAILURES", tmp_path)
    seed, program, module = next(differential.compiled(range(1)))
    # Foldry is told of workgroups of 1, and the driver of workgroups of 4.
    spec = {**program.spec, 0: b"\x04\0\0\0"}
    lied_to = dataclasses.replace(program, spec=spec, open_ids=[], options=["--spec", "0=1"])
    with pytest.raises(differential.Fault, match="buffers differ"):
        differential.check(seed, lied_to, module)
