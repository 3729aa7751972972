"""The words of business news, by the part that they play in its tone."""

import re
from collections.abc import Iterator
from enum import Enum, auto


class Part(Enum):
    ASSET = auto()  # a quantity of which more is good
    BURDEN = auto()  # a quantity of which more is bad
    MOVE = auto()  # a direction, whose tone depends on what moves
    VERDICT = auto()  # good or bad in itself
    END = auto()  # stops or lifts something, and so turns its tone round
    DENIAL = auto()


# A word followed by * stands for its regular inflections too. An underscore joins the words of a phrase.
_WORDS: list[tuple[Part, float, str]] = [
    (Part.ASSET, 1, """profit* profitability earnings income revenue* sales turnover margin* eps ebit ebitda ebita
        result results share* stock* price_target target_price target* outlook* forecast* guidance view* dividend*
        payout buyback* rating* demand order* backlog bookings output production deliveries shipments volume* traffic
        market_share cash_flow capacity efficiency productivity quality competitiveness value confidence job*
        workforce staff employees personnel subscribers users customers passengers exports futures returns presence
        position performance hopes optimism savings cost_savings growth return_on"""),
    (Part.BURDEN, -1, """loss losses cost costs expense* expenditure* debt* deficit* charges writedown* write_down*
        write_off* writeoff* impairment* provision* liability liabilities default* delinquency delinquencies bad_loans
        unemployment jobless inflation risk* fears worries concern concerns uncertainty emissions waste taxes tax_bill
        tariff* layoff* lay_offs redundancies job_cuts complaints churn shortfall* leverage indebtedness foreclosure*
        cash_burn fuel_prices fuel_bill consumption pressure* outflows downtime accidents"""),
    (Part.MOVE, 1, """rise* rose risen up increase* grow* grew grown gain* climb* jump* surge* soar* rally rallies
        rallied rallying raise* boost* lift* higher bigger larger wider widen* deepen* deeper swell* double* triple*
        quadruple* hike* ups upped expand* mount* balloon* spike* leap* skyrocket* accelerate* add* record highs
        highest biggest rebound* maximize* greater"""),
    (Part.MOVE, -1, """fall* fell fallen down decrease* decline* drop* dip* slip* slid slide* sink* sank sunk slump*
        plunge* plummet* tumble* dive* crash* tank* cut* lower* reduce* reduction* slash* trim* narrow* narrower
        smaller shrink* shrank shrunk halve* ease* slow* slower pare* curb* shed* lows lowest fewer less diminish*
        contracted retreat* sag* wane* dwindle* erode* minimize* save* axe* eliminate* fade*"""),
    (Part.MOVE, 0.5, "high"),
    (Part.MOVE, -0.5, "low"),
    (Part.VERDICT, 1, """beat* tops topped exceed* surpass* outperform* upgrade* better best_ever improve*
        improvement* strong stronger strongest strengthen* robust solid upbeat bullish optimistic confident positive
        favorable favourable profitable success successful successfully succeed* win* won award* approve* approval*
        clearance go_ahead green_light oks breakthrough* recover* recovery turnaround boom* thrive* shine* stellar
        impressive impress* excellent good great pleased delighted satisfied happy proud benefit* buoy* cheer*
        enhance* upside
        to_buy_from swings_to_profit in_the_black milestone glad undervalued moon mooning love* amazing bolster*
        praise* blowout rosy reassure* bounce* firmer"""),
    (Part.VERDICT, 0.5, """sign* agreement* contract deal partnership* cooperation secure* launch* expansion resume*
        restart* reopen* innovative efficient opportunity opportunities advantage* streamline* enable* overweight
        repurchase*"""),
    (Part.VERDICT, -1, """miss* disappoint* disappointment* underperform* downgrade* worse worst worsen* weak weaker
        weakest weaken* weakness poor bad negative unfavorable unfavourable unprofitable bearish gloomy grim bleak
        dismal sluggish lackluster tepid warn* warning* lag* fail* failure* bankrupt bankruptcy insolvency insolvent
        chapter_11 collapse* crisis recession downturn slowdown selloff sell_off turmoil trouble* struggle* suffer*
        stumble* falter* hurt* hit_by weigh* drag* dent* deteriorate* woes setback* lose loses losing lost sue*
        lawsuit* probe* investigate* investigation* subpoena* fraud scandal* bribery accuse* allege* indict* guilty
        fined fines penalty penalties violate* violation* breach* hack* hackers recall* defect* flaw* glitch glitches
        outage* fire explosion blast spill* leak* halt* suspend* delay* cancel* shut* shutdown* ban* reject* lay_off
        lays_off laying_off laid_off redundant dismissals terminate* resign* oust* quits threat* threaten* damage*
        disrupt* disruption* shortage* problem* short_of
        falls_short fell_short to_sell_from swings_to_loss in_the_red cartel overvalued terrible painful awful dump*
        scam hate* infringe* hammer* overshadow* takes_toll pare_gains pares_gains erase_gains erases_gains"""),
    (Part.VERDICT, -0.5, """fine suit antitrust dispute* protest* cautious difficult challenging tough doubt*
        underweight scrap* closure* slam* criticize* complaint headwind* on_strike unfortunately
        scrutiny oppose* markdown*"""),
    (Part.END, -1, """end* settle* resolve* avoid* avert* dismiss dismisses dismissed overturn* escape* cleared
        emerges_from exits overcome* overcame reverse*"""),
    (Part.DENIAL, -1, """not no never without cannot can't won't didn't doesn't don't isn't wasn't aren't hasn't
        unlikely unable fails_to failed_to fail_to denies denied neither nor"""),
]  # fmt: skip


def _forms(entry: str) -> Iterator[str]:
    stem = entry.removesuffix("*")
    if stem == entry:
        yield entry
        return
    root = stem.removesuffix("e")
    yield from (stem, stem + ("es" if stem.endswith(("s", "sh", "ch")) else "s"), root + "ed", root + "ing")
    if re.search(r"[^aeiou][aeiou][bdgmnpt]$", stem):
        yield from (stem + stem[-1] + "ed", stem + stem[-1] + "ing")


# Where a form has two parts, the one that is spelled out wins.
LEXICON: dict[tuple[str, ...], tuple[Part, float]] = {
    tuple(form.split("_")): (part, tone)
    for inflected in (True, False)
    for part, tone, entries in _WORDS
    for entry in entries.split()
    if entry.endswith("*") == inflected
    for form in _forms(entry)
}
