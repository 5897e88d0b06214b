from numba.extending import is_jitted

from outsample.features import cells, cross_section, first_use, window_kernels
from outsample.features.program import Program


def test_the_first_use_runs_every_compiled_operator(monkeypatch):
    programs = []
    monkeypatch.setattr(first_use, "Program", lambda outputs: programs.append(Program(outputs)) or programs[0])
    first_use.compile_operators.__wrapped__()
    kernels = {
        each for module in (cells, cross_section, window_kernels) for each in vars(module).values() if is_jitted(each)
    }
    left = {each.__name__ for each in kernels - {node.kernel for node in programs[0].nodes}}
    # No operator is one of these: they are called from other kernels, or by `rank_rows`.
    assert left == {"workspace", "sort_row", "rank_row", "row_moments", "_quantile", "_rank_rows"}
