"""A sampler along every axis: exactly from a posterior draw, or from its own start where it soon settles."""

from typing import Any

import numpy as np

from kensan.validation.core.checks import Asking, Context, Dialogue
from kensan.validation.core.results import Result, Verdict
from kensan.validation.jtm.conformance.factors import Sample, faulty_factor, unused_topics
from kensan.validation.jtm.conformance.fixtures import make_problem
from kensan.validation.jtm.conformance.pace import work
from kensan.validation.jtm.conformance.reach import movement, slowness
from kensan.validation.jtm.conformance.reach.axes import ORDINARY, Case, all_cases
from kensan.validation.jtm.conformance.reach.designs import Trial, simulate
from kensan.validation.jtm.conformance.reach.findings import Finding, examine
from kensan.validation.jtm.conformance.reach.survey import Attempt, Survey, listed, resent
from kensan.validation.jtm.conformance.subject import Subject
from kensan.validation.protocol.messages import Declined, Request

#: From this many tokens, or twice as many cells, a corpus is there for faults that a few sweeps show.
GIANT = 100_000
#: So many problems are sent again, enlarged, if their evidence is above what chance mostly gives.
FOLLOWED_UP, DOUBTFUL = 4, -3.0
#: What the longer runs that confirm a suspicion may take, on top of the budget.
CONFIRMING_SECONDS = 30.0
#: The problems from which the faulty factor is told.
_POOLED = 5
_NO_ADVANCE = (
    "lifelike corpora, with long documents and small priors, where a chain from its own start may never "
    "settle. Answer jtm.advance, and they are tested exactly."
)
_COUNTS_ONLY = (
    "how documents and types interact in large corpora, which counts do not show. Reply with topics."
)


type _Attempt = Attempt[Finding]


def check_advance(subject: Subject, enlarged: bool, context: Context) -> Dialogue:
    probe = make_problem([[0, 1], [1, 2]], [[0], [1]] if subject.tags else None, 2, (0.5, 0.5, 0.5))
    start = {"word_topics": [0, 0, 1, 1], "tag_topics": [0, 1] * subject.tags}
    (reply,) = yield [probe.request("jtm.advance", **start, seed=1, sweeps=1)]
    if isinstance(reply, Declined):
        return Result(Verdict.DECLINED, reply.reason)
    subject.advances = True
    return (yield from _Examination(subject, context, all_cases(enlarged), advancing=True).run(0.3))


def check_reach(subject: Subject, enlarged: bool, context: Context) -> Dialogue:
    yield from subject.meet(context.rng)
    cases = [case for case in all_cases(enlarged) if case.design.settles]
    notes = [_NO_ADVANCE, *[_COUNTS_ONLY] * (subject.abilities.form == "doc_topic")]
    if subject.advances:
        # What remains to be tried is the start and the recording of draws.
        counted = subject.abilities.form != "word_topics"
        cases, notes = [c for c in cases if (counted or c.n_tokens < GIANT) and c.design.n_topics < 1000], []
    examination = _Examination(subject, context, cases, advancing=False)
    return (yield from examination.run(0.1 if subject.advances else 0.4, *notes))


class _Examination:
    def __init__(self, subject: Subject, context: Context, cases: list[Case], advancing: bool) -> None:
        self.subject, self.context, self.cases, self.advancing = subject, context, cases, advancing
        self.n_problems = len(cases) + FOLLOWED_UP
        #: The evidence at which one problem fails. Movement is given the other half of the level.
        self.threshold = np.log(2 * self.n_problems / context.level)
        self.survey = Survey(subject, context, self._pose, self._judge)
        #: Where the chain could not be judged; and of those, where that is no pass.
        self.unsettled: list[_Attempt] = []
        self.doubted: list[_Attempt] = []

    def run(self, share: float, *notes: str) -> Dialogue:
        survey = self.survey
        suited = [
            c for c in self.cases if self.advancing or c.design.suited_to(self.subject.abilities).settles
        ]
        yield from survey.run(suited, share)
        if not survey.answered:
            replies = [attempt.reply for attempt in survey.declined if isinstance(attempt.reply, Declined)]
            return Result(Verdict.DECLINED, replies[0].reason if replies else "no problem suits the program")
        if not survey.wrong:
            yield from self._follow_up()
        shown = yield from self._confirm()
        unreached = (*notes, *survey.unreached())
        if self.unsettled and not shown:
            unreached += (f"{listed(self.unsettled)}: the chain moves too little there to be judged.",)
        if shown:
            return self._failed(shown, (yield from survey.locate()), unreached)
        if self.doubted:
            summary = f"The chain moves too little to be judged, with {listed(self.doubted)}."
            return Result(Verdict.INCONCLUSIVE, summary, request=self.doubted[0].request, unreached=unreached)
        judged = [a for a in survey.answered if a.finding and a not in self.unsettled]
        summary = f"On {len(judged)} simulated corpora along every axis, the topics follow the model's urn."
        # From its own start a right chain may look wrong at first, so only an advance has a p-value.
        figures = self._figures(max(judged, key=_evidence)) if judged and self.advancing else {}
        return Result(Verdict.PASS, summary, p_value=figures.get("p_value"), unreached=unreached)

    def _pose(self, case: Case) -> tuple[Trial, Request]:
        subject, rng = self.subject, self.context.rng
        trial = simulate(case.design.suited_to(subject.abilities), subject.tags, subject.abilities, rng)
        giant = max(len(trial.topics), trial.problem.n_cells / 2) >= GIANT and case in self.cases
        longer = 3 if self.context.thorough else 1
        if self.advancing:
            seed, sweeps = int(rng.integers(1, 2**31)), (5 if giant else 10) * longer
            return trial, trial.problem.request("jtm.advance", **trial.flat_topics, seed=seed, sweeps=sweeps)
        draws = 1 if subject.abilities.form != "word_topics" else 2 if giant else 11
        return trial, trial.problem.sample_request(rng, (16 if giant else 30) * longer - 2 * draws, draws, 2)

    def _judge(self, attempt: _Attempt) -> None:
        assert isinstance(attempt.reply, dict)
        slack, rng = self.context.relaxations.tolerate, self.context.rng
        found = attempt.finding = examine(attempt.trial, attempt.request, attempt.reply, slack, rng)
        attempt.wrong = bool(found.impossible or found.still or found.bet.evidence > self.threshold)
        if (
            attempt.case is ORDINARY
            and found.states is not None
            and len(found.states) > 1
            and "theta" not in found.draws
        ):
            self.subject.lively |= movement.is_lively(attempt.trial.problem, found.states)

    def _follow_up(self) -> Asking[None]:
        """A faint fault stands out among the problems before it is certain. A larger corpus decides."""
        doubtful = sorted(
            (a for a in self.survey.answered if _evidence(a) > DOUBTFUL), key=_evidence, reverse=True
        )
        larger = [case for attempt in doubtful if (case := attempt.case.enlarged())][:FOLLOWED_UP]
        attempts = [Attempt[Finding](case, *self._pose(case)) for case in larger]
        seconds = self.subject.pace.seconds_left(self.context.rounds) / 2
        self.survey.answered += yield from self.survey.ask(self.survey.affordable(attempts, seconds))

    def _confirm(self) -> Asking[_Attempt | None]:
        """An attempt that is surely wrong, if any. A slow chain can look wrong, so it gets a longer run."""
        suspects = self.survey.wrong
        sure = [a for a in suspects if not a.finding or a.finding.impossible or self._is_biased_for_sure(a)]
        if sure:
            return next((a for a in sure if a.finding), sure[0])
        if self.subject.slow:
            self.unsettled += suspects
            return None
        for count in (3, len(suspects)):
            again = {resent(suspect, **self._longer(suspect)): suspect for suspect in suspects}
            chosen = self.survey.affordable(list(again), CONFIRMING_SECONDS)[:count]
            # The cheapest suspect is always followed up: a verdict is worth the wait.
            chosen = chosen or sorted(again, key=lambda attempt: work(attempt.request)[0])[: int(count == 3)]
            starts = {a: resent(a, burn_in=0, draws=1, thin=1) for a in chosen if not self.advancing}
            if chosen:
                yield from self.survey.ask([*chosen, *starts.values()])
            for attempt in chosen:
                if self._bears_out(again[attempt], attempt, starts.get(attempt)):
                    return attempt
                again[attempt].wrong = False
            suspects = self.survey.wrong
        self.unsettled += suspects
        self.doubted += suspects
        return None

    def _is_biased_for_sure(self, attempt: _Attempt) -> bool:
        return self.advancing and _evidence(attempt) > self.threshold

    def _longer(self, attempt: _Attempt) -> dict[str, int]:
        """Long enough, too, that even blind proposals of topics would move a still group 30 times."""
        request, still = attempt.request, attempt.finding and attempt.finding.still
        sweeps = 8 * request.get("sweeps", request.get("burn_in", 0) + 2 * request.get("draws", 0))
        sweeps = max(sweeps, int(30 * request["n_topics"] / still.moves)) if still else sweeps
        seed = int(self.context.rng.integers(1, 2**31))
        if self.advancing:
            return {"seed": seed, "sweeps": sweeps}
        draws = 12 if self.subject.abilities.form == "word_topics" else 6
        return {"seed": seed, "burn_in": sweeps // 4, "draws": draws, "thin": -(-3 * sweeps // (4 * draws))}

    def _bears_out(self, first: _Attempt, second: _Attempt, start: _Attempt | None) -> bool:
        before, after, problem = first.finding, second.finding, first.trial.problem
        if not before or not after or after.impossible or self._is_biased_for_sure(second):
            return second.wrong
        still, states, stuck = before.still, after.states, after.still is not None
        after.still = None
        if still and states is not None and movement.stays_still(problem, still, states):
            # It is no slowness if the other tokens are lively or, where none moves, an ordinary corpus is.
            others = len(still.tokens) < states.shape[1]
            if movement.is_lively(problem, states, but=still.tokens) if others else self.subject.lively:
                after.still = still
                return True
        biased = after.bet.evidence > self.threshold
        if biased and start and start.finding:
            earliest = {name: draws[:1] for name, draws in after.draws.items()}
            if not slowness.is_fading(
                examine(first.trial, second.request, earliest, 0, self.context.rng), after
            ):
                if not slowness.is_inherited(problem, start.finding, after):
                    return True
                stuck = True
        if biased or stuck:
            self.unsettled.append(first)
        # Small priors rightly hold a chain in place, and so can a step size that suits other problems.
        if stuck and min(first.case.design.priors) >= 0.3 and "theta" not in after.draws:
            self.doubted.append(first)
        return False

    def _failed(self, shown: _Attempt, size: str, unreached: tuple[str, ...]) -> Result:
        wrong, finding = self.survey.wrong, shown.finding or Finding({})
        summary = f"Wrong on {len(wrong)} of {len(self.survey.answered)} simulated corpora ({listed(wrong)})."
        fields: dict[str, Any] = {}
        place = finding.impossible
        if finding.still:
            place = f"With {shown.case.name}, {finding.still.description} are never redrawn."
        elif finding.bet.quantity:
            fields = self._figures(shown)
            if not self.context.relaxations.tolerate and abs(fields["effect_size"]) < 0.5:
                fields["hint"] = "An approximate sampler can be allowed a bias with --tolerate SD."
            if finding.bet.quantity.startswith("correlation") or "narrower" in finding.bet.quantity:
                place = f"What stands out is the {finding.bet.quantity}."
            elif finding.states is not None:
                seen = [(a.trial.problem, a.finding.states) for a in wrong[:_POOLED] if a.finding]
                samples = [Sample(problem, z[-1:], np.ones(1)) for problem, z in seen if z is not None]
                place = unused_topics(shown.trial.problem.n_topics, finding.states[-1])
                place = place or faulty_factor(samples, self.context.rng)
        # Tiny corpora speak for an ordinary one, but a fault that begins further out is another.
        mistakes = self.subject.mistakes if any(a.case is ORDINARY for a in wrong) else None
        where = None if mistakes else " ".join(filter(None, [place, size]))
        return Result(
            Verdict.FAIL,
            summary,
            request=shown.request,
            where=where,
            mistakes=mistakes,
            unreached=unreached,
            **fields,
        )

    def _figures(self, attempt: _Attempt) -> dict[str, Any]:
        assert attempt.finding
        bet = attempt.finding.bet
        return {
            "quantity": f"{bet.quantity}, with {attempt.case.name}",
            "expected": bet.expected,
            "observed": bet.observed,
            "effect_size": (bet.observed - bet.expected) / bet.sd,
            "p_value": float(np.exp(min(0, np.log(2 * self.n_problems) - bet.evidence))),
        }


def _evidence(attempt: _Attempt) -> float:
    return attempt.finding.bet.evidence if attempt.finding else -np.inf
