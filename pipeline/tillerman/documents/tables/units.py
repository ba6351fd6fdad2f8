"""The signs and codes of currencies and measures."""

import unicodedata

# ISO 4217, with the withdrawn codes that still occur in people's files.
_CURRENCY_CODES = """
AED AFN ALL AMD ANG AOA ARS ATS AUD AWG AZN BAM BBD BDT BEF BGN BHD BIF BMD BND BOB BRL BSD BTN BWP
BYN BZD CAD CDF CHF CLP CNY COP CRC CUP CVE CZK DEM DJF DKK DOP DZD EGP ERN ESP ETB EUR FJD FKP FRF
GBP GEL GHS GIP GMD GNF GTQ GYD HKD HNL HRK HTG HUF IDR ILS INR IQD IRR ISK ITL JMD JOD JPY KES KGS
KHR KMF KPW KRW KWD KYD KZT LAK LBP LKR LRD LSL LYD MAD MDL MGA MKD MMK MNT MOP MRU MUR MVR MWK MXN
MYR MZN NAD NGN NIO NLG NOK NPR NZD OMR PAB PEN PGK PHP PKR PLN PYG QAR RON RSD RUB RWF SAR SBD SCR
SDG SEK SGD SHP SLE SOS SRD SSP STN SVC SYP SZL THB TJS TMT TND TOP TRY TTD TWD TZS UAH UGX USD UYU
UZS VES VND VUV WST XAF XCD XCG XOF XPF YER ZAR ZMW ZWG
"""
_MEASURE_SYMBOLS = "mg g kg t oz lb lbs ml cl l mm cm m km ft mi m² m³ s min h Wh kWh MWh KB MB GB"
CURRENCIES = frozenset(_CURRENCY_CODES.split())
MEASURES = frozenset(_MEASURE_SYMBOLS.split())


def is_currency_sign(character: str) -> bool:
    return unicodedata.category(character) == "Sc"


def is_currency(text: str) -> bool:
    """True for a code such as EUR, and for a sign such as € or US$."""
    if text in CURRENCIES:
        return True
    return 0 < len(text) <= 4 and is_currency_sign(text[-1])
