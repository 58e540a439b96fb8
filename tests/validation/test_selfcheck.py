import pytest

from kensan import Corpus, InputError
from kensan.validation import selfcheck, validate


def test_data_that_would_go_unused_is_refused():
    with pytest.raises(InputError, match="corpus has no use in validating gp"):
        validate("gp", corpus=Corpus.from_tokens([["a", "b"]]))
    with pytest.raises(InputError, match="choose jtm or gp"):
        validate("lda")


@pytest.mark.thorough
def test_fast_agrees_with_the_reference_within_one_budget():
    seen = []
    report = validate("gp", progress=lambda result, total: seen.append((result.name, total)))
    assert report.exit_status == 0, report
    assert sorted(seen) == sorted((result.name, len(report.results)) for result in report.results)
    assert len(set(seen)) == len(seen)
    assert sum(result.level for result in report.results) == pytest.approx(0.001)


@pytest.mark.parametrize("cores", [1, 2, 8])
@pytest.mark.parametrize("models", [["jtm"], ["gp"], ["jtm", "gp"]])
def test_every_part_runs_once_on_any_number_of_cores(monkeypatch, cores, models):
    monkeypatch.setattr(selfcheck, "cpu_count", lambda: cores)
    parts = [(model, place) for model in models for place in range(2)]
    shares = selfcheck._share_out(parts, on_executor=False)
    assert sorted(part for share in shares for part in share) == sorted(parts)
    assert len(shares) <= max(cores, len(models))
