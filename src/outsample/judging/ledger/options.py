"""What a study can tell the ledger."""

from pydantic import Field

from outsample.options import Day, Options


class LedgerOptions(Options):
    """Earlier trials and the final test."""

    prior_trials: int = Field(
        0,
        ge=0,
        le=10**9,
        description="Models or settings tried on this data outside Outsample. The largest number given is remembered.",
    )
    seal: Day | None = Field(
        None,
        description="Seal the dates from this one on as a final test: no run on this data scores them until opened.",
    )
    open_seal: bool = Field(False, description="Score the sealed dates. This is recorded, and later verdicts say so.")
