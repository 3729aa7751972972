"""What a client asks for: the JSON in a ticket or in a descriptor's command."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from synthgen.dataset.plan import BARS, MOST_SCENARIOS
from synthgen.errors import SynthgenError
from synthgen.sampling.controls import Controls, Shock

Count = Annotated[int, Field(ge=1, le=MOST_SCENARIOS)]
Number = Annotated[int, Field(ge=0, lt=MOST_SCENARIOS)]
Names = Annotated[list[str], Field(min_length=1)]


class Request(BaseModel):
    """A misspelt field is refused, since ignoring it would send other rows than were meant."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)

    name: str = Field(max_length=100)
    table: str = Field(default=BARS, max_length=100)
    scenarios: Count | Annotated[list[Number], Field(min_length=1)] | None = None
    first_scenario: Number = 0
    symbols: Names | None = None
    columns: Names | None = None
    bars: Count | None = None

    # For a model alone.
    seed: int = 0
    indicators: tuple[str, ...] = Field(default=(), max_length=32)
    long_run: bool = False
    volatility: float = 1.0
    correlation: float = 1.0
    drift: float | None = None
    shocks: tuple[Shock, ...] = Field(default=(), max_length=100)

    @classmethod
    def parse(cls, text: bytes) -> "Request":
        try:
            return cls.model_validate_json(text)
        except ValidationError as error:
            fault = error.errors()[0]
            where = str(fault["loc"][0])[:100] if fault["loc"] else "request"
            raise SynthgenError(
                f"Cannot use the {where}: {fault['msg']}. Send a JSON object of: {', '.join(cls.model_fields)}."
            ) from None

    @property
    def controls(self) -> Controls:
        return Controls(self.long_run, self.volatility, self.correlation, self.drift, self.shocks)

    @property
    def draws(self) -> bool:
        """Whether it sets anything that only a model can heed."""
        return "seed" in self.model_fields_set or bool(self.indicators) or self.controls != Controls()

    def chosen(self, available: int) -> Sequence[int]:
        """The scenarios' numbers, in order."""
        chosen: Sequence[int]
        if isinstance(self.scenarios, list):
            if self.first_scenario:
                raise SynthgenError("first_scenario goes with a count of scenarios, not a list. Leave it out.")
            chosen = sorted(set(self.scenarios))
        else:
            chosen = range(self.first_scenario, self.first_scenario + self.scenarios if self.scenarios else available)
        if not chosen or chosen[-1] >= available:
            raise SynthgenError(f"Scenarios are numbered 0 to {available - 1:,}. Choose one or more of those.")
        return chosen
