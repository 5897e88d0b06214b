"""What the leak audit checked, and what it could not."""

from outsample.judging.audit.checks import Audit
from outsample.results.content import Section
from outsample.tasks.frame.audit import checks_table, headline


def leaks(audit: Audit) -> Section:
    scope = (
        "Every run gets these checks. `outsample audit study.toml` probes further, and reruns the whole study, fits "
        "and books included, on data that is cut off at several dates."
    )
    return Section("Does it leak?", [f"{headline(audit)} {scope}", checks_table(audit)])
