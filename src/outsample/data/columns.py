"""What a column holds, by its name."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from functools import lru_cache

from outsample.errors import InputError, unknown_name

# Best first. A name after `|` is also a ticker or a common word, and counts only where the other columns bear it out.
_SYNONYMS = {
    "date": """date dates tradedate tradingdate datadate dlycaldt mthcaldt caldt pricedate observationdate datetime
        timestamp opentime exchangedate asofdate asof datum data fecha tarih дата 日期 日付 交易日期 yyyymmdd yyyymm
        yyyyq dtyyyymmdd yearmonth eom windowstart tsevent localtime gmttime traddt date1 |
        time day dt t month period week year yyyy unix epoch index""",
    "time": "time timeofday hour uhrzeit zeit heure hora czas",
    "ticker": """permno lpermno ticker tickers symbol symbols tic tickersymbol tckrsymb ric instrument tscode stockcode
        symbole simbolo kurzel тикер 代码 股票代码 | sym security asset stock pair code secid securityid assetid gvkey
        isin cusip sedol figi wkn sid id name""",
    "open": """open openprice openingprice pxopen priceopen prcod openprc dlyopen opnpric opening eroffnung eroffn
        eroffnungskurs erster ouverture ouv apertura abertura otwarcie acilis откр 开盘 开盘价 始値 | o first""",
    "high": """high highprice pxhigh pricehigh prchd prchm askhi dlyhigh hghpric hoch hochstkurs tageshoch haut plushaut
        maximo maxima massimo najwyzszy yuksek макс 最高 最高价 高値 | h hi max""",
    "low": """low lowprice pxlow pricelow prcld prclm bidlo dlylow lwpric tief tiefstkurs tagestief bas plusbas minimo
        minima najnizszy dusuk мин 最低 最低价 安値 | l lo min""",
    "close": """close closeprice closingprice closelast pxlast pxclose priceclose dlyprc mthprc prccd prccm dlyclose
        clspric trdprc1 closing schluss schlusskurs zuletzt cloture dernier cierre ultimo fechamento chiusura
        zamkniecie kapanis simdi цена 收盘 收盘价 終値 lastprice price prices kurs precio prix settlement |
        prc last ltp settle c nav mid value level""",
    "adj_close": """adjclose adjustedclose closeadj closeadjusted adjustedcloseprice adjustedclosingprice adjcloseprice
        adjprice adjustedprice adjusted totreturnindexgrossdvds totreturnindexnetdvds totalreturnindex adjschluss
        adjustmentclose clotureajustee cierreajustado 調整後終値""",
    "volume": """volume pxvolume dlyvol mthvol cshtrd cshtrm totaltradedquantity tottrdqty ttltrdqnty ttltradgvol
        sharestraded acvoluns volumen wolumen hacim объём объем 成交量 出来高 realvolume | vol v tickvol tickvolume""",
    "return": "dlyret mthret return returns totalreturn dailyreturn monthlyreturn | ret",
    "return_percent": "trt1m returnpercent returnpct totalreturnpercent",
    "dividend": "dividend dividends dividendamount exdividend divcash cashdividend dividende",
    "split": "split splits stocksplits splitratio splitcoefficient splitfactor",
    "split_divisor": "ajexdi ajexm cfacpr dlycumfacpr mthcumfacpr",
    "adjustment_factor": "trfd trfm adjfactor adjustmentfactor",
    "unadjusted_close": "unadjustedclose closeunadj unadjclose",
    "delisting_return": "delistingreturn dlret delret",
    "start": """startdate start mbrstartdt from fromdate datefrom validfrom begin begindate dateadded added addeddate
        entrydate entry joined indate effectivefrom firstdate since""",
    "end": """enddate end to todate dateto validto until dateremoved removed removeddate exitdate exit left outdate
        effectiveto""",
    "last_day": "ending mbrenddt thru through thrudate lastdate lastday",
    "published": """published publicationdate publishedat available availabledate rdq filed filingdate datekey
        releasedate realtimestart publicdate announcementdate vintagedate""",
    "member": "member ismember inindex indexconstituent",
    "sector": "sector gicssector gsector sectorname industry",
}
DATE_ROLES = ("date", "start", "end", "last_day", "published")
BAR_ROLES = ("open", "high", "low", "close", "adj_close", "volume")
ROLES = (*_SYNONYMS, "text")
EVERY_COLUMN = "*"


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """A name without its case, accents and punctuation."""
    plain = unicodedata.normalize("NFKD", name.casefold().translate(_PLAIN_LETTERS))
    return "".join(letter for letter in plain if letter.isalnum())


_PLAIN_LETTERS = str.maketrans({"\u0131": "i", "ł": "l", "%": "percent"})
_SURE, _POSSIBLE = (
    {role: [name_key(name) for name in names.partition("|")[part].split()] for role, names in _SYNONYMS.items()}
    for part in (0, 2)
)
_ROLE_OF = {key: role for table in (_POSSIBLE, _SURE) for role, keys in reversed(table.items()) for key in keys}
_SURE_KEYS = {key for keys in _SURE.values() for key in keys}
# Units, numbering and a vendor's prefix: `Close (USD)`, `4. close`, `TR.PriceClose`.
_DECORATION = re.compile(r"^\d+[a-z]?\.\s+|^TR\.|\s*[(\[][^)\]%]*[)\]]\s*$|[\s_](USD|EUR|GBP|USDT)$", re.IGNORECASE)
_ADJUSTED = re.compile(r"[(\[]\s*adj", re.IGNORECASE)


@lru_cache(maxsize=4096)
def _key(name: str) -> str:
    whole = name_key(name)
    return whole if whole in _ROLE_OF or _ADJUSTED.search(name) else name_key(_DECORATION.sub("", name))


def role_of(name: str, *, surely: bool = False) -> str | None:
    """The role that a name stands for, if any."""
    key = _key(name)
    return _ROLE_OF.get(key) if not surely or key in _SURE_KEYS else None


def candidates(role: str, names: Sequence[str], *, surely: bool = False) -> list[int]:
    """The positions of the names that may stand for `role`, best first."""
    ranked = _SURE.get(role, [name_key(role)]) + ([] if surely else _POSSIBLE.get(role, []))
    found = [(ranked.index(key), position) for position, key in enumerate(map(_key, names)) if key in ranked]
    return [position for _, position in sorted(found)]


def find_name(name: str, names: Sequence[str]) -> int | None:
    """The position of a column that a user has named: exactly, then in any spelling, then by number from 1."""
    for spelling in (str.strip, str.casefold, name_key):
        matches = [position for position, each in enumerate(names) if spelling(each) == spelling(name)]
        if matches:
            return matches[0]
    return int(name) - 1 if name.isdecimal() and 0 < int(name) <= len(names) else None


def named_roles(pairs: Sequence[str], more_roles: Collection[str] = ()) -> list[tuple[str, str]]:
    """The roles and names of `--columns`. An empty name says that no column has the role."""
    named = []
    for pair in pairs:
        role, equals, name = (part.strip() for part in pair.partition("="))
        known = (*ROLES, *more_roles)
        if not equals:
            raise InputError(f"Option --columns: {pair!r} is not role=name. Write, for example, --columns close=Last.")
        if role.lower() not in known:
            if name.lower() not in known:
                raise unknown_name("role in --columns", role, known)
            role, name = name, role
        named.append((role.lower(), name))
    return named
