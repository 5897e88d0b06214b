"""The report's sections, in order."""

from outsample.display import show
from outsample.results.content import Section
from outsample.tasks.frame.loss_curves import loss_curves
from outsample.tasks.frame.sections import certainty_section, verdict_section
from outsample.tasks.volatility.report.charts import what_the_image_hides
from outsample.tasks.volatility.report.comparing import by_name, seed_by_seed
from outsample.tasks.volatility.report.forecasts import calibration, forecasts
from outsample.tasks.volatility.report.grounds import assumptions, data, what_was_fitted
from outsample.tasks.volatility.run import Run


def sections(run: Run) -> list[Section]:
    best = run.best_baseline
    level, corr = show(run.level(best), run.heading.spec), show(run.scored.outcomes[best].metrics["corr"], ".2f")
    opening = (
        f"The baseline to beat is {best}: its {run.heading.title} is {level}, and its forecasts have a correlation of "
        f"{corr} with what followed."
    )
    return [
        verdict_section(run.verdicts, opening),
        forecasts(run),
        calibration(run),
        what_the_image_hides(run),
        by_name(run),
        seed_by_seed(run),
        certainty_section(run.verdicts),
        what_was_fitted(run),
        loss_curves(run.fits),
        data(run),
        assumptions(run),
    ]
