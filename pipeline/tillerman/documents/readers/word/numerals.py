"""Writing a number in one of Word's formats for lists."""

LARGEST_SPELLED = 32_767
"""Word counts no further. A larger number is given in digits."""
_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40}
_ROMAN |= {"x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}
_LATIN = "abcdefghijklmnopqrstuvwxyz"
_RUSSIAN = "абвгдежзиклмнопрстуфхцчшщыэюя"
_REPEATING = {
    "lowerLetter": _LATIN,
    "upperLetter": _LATIN.upper(),
    "russianLower": _RUSSIAN,
    "russianUpper": _RUSSIAN.upper(),
    "chicago": "*†‡§",
}
"""After z come aa, bb and cc."""
_SERIES = {
    "decimalEnclosedCircle": [chr(0x2460 + each) for each in range(20)],
    "decimalEnclosedCircleChinese": [chr(0x2460 + each) for each in range(10)],
    "decimalEnclosedParen": [chr(0x2474 + each) for each in range(20)],
    "decimalEnclosedFullstop": [chr(0x2488 + each) for each in range(20)],
    "ideographTraditional": list("甲乙丙丁戊己庚辛壬癸"),
    "ideographZodiac": list("子丑寅卯辰巳午未申酉戌亥"),
    "ganada": list("가나다라마바사아자차카타파하"),
    "chosung": list("ㄱㄴㄷㄹㅁㅂㅅㅇㅈㅊㅋㅌㅍㅎ"),
    "aiueoFullWidth": list("アイウエオカキクケコサシスセソタチツテトナニヌネノ"),
    "irohaFullWidth": list("イロハニホヘトチリヌルヲワカヨタレソツネナラム"),
    "hebrew1": list("אבגדהוזחטי"),
    "hebrew2": list("אבגדהוזחטיכלמנסעפצקרשת"),
}
_DIGITS = {
    "decimal": "0123456789",
    "decimalHalfWidth": "0123456789",
    "decimalFullWidth": "０１２３４５６７８９",
    "ideographDigital": "〇一二三四五六七八九",
    "thaiNumbers": "๐๑๒๓๔๕๖๗๘๙",
    "hindiNumbers": "०१२३४५६७८९",
}
_COUNTING = ("chineseCounting", "chineseCountingThousand", "japaneseCounting", "taiwaneseCounting")
_UNITS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_IRREGULAR = {"one": "first", "two": "second", "three": "third", "five": "fifth"}
_IRREGULAR |= {"eight": "eighth", "nine": "ninth", "twelve": "twelfth"}
IN_ENGLISH = ("ordinal", "cardinalText", "ordinalText")
"""The formats that Word writes in the language of the text."""


def numeral(number: int, form: str) -> str | None:
    """The number as the format writes it, or None if that is not known here."""
    if form in ("none", "bullet"):
        return ""
    if form in _DIGITS:
        return str(number).translate(str.maketrans("0123456789", _DIGITS[form]))
    if form == "decimalZero":
        return f"{number:02}"
    if form.startswith("0") and form.partition(",")[0].lstrip("0") == "1":  # "001, 002, 003, ..."
        return str(number).zfill(len(form.partition(",")[0]))
    if form == "numberInDash":
        return f"- {number} -"
    if not 0 < number <= LARGEST_SPELLED:
        return str(number)
    if form in _REPEATING:
        rounds, position = divmod(number - 1, len(_REPEATING[form]))
        return _REPEATING[form][position] * (rounds + 1)
    if number <= len(_SERIES.get(form, ())):
        return _SERIES[form][number - 1]
    if form == "lowerRoman":
        return _roman(number)
    if form == "upperRoman":
        return _roman(number).upper()
    if form == "ordinal":
        return f"{number}{_ordinal_words(number % 100)[-2:]}"
    if number < 100:
        return _below_hundred(number, form)
    return None


def _roman(number: int) -> str:
    letters = ""
    for letter, worth in _ROMAN.items():
        times, number = divmod(number, worth)
        letters += letter * times
    return letters


def _below_hundred(number: int, form: str) -> str | None:
    if form == "cardinalText":
        return _words(number).capitalize()
    if form == "ordinalText":
        return _ordinal_words(number).capitalize()
    if form not in _COUNTING:
        return None
    digits = ["", *_DIGITS["ideographDigital"][1:]]
    tens, units = divmod(number, 10)
    if not tens:
        return digits[units]
    return f"{digits[tens]}十{digits[units]}".removeprefix("一")


def _words(number: int) -> str:
    if number < 20:
        return _UNITS.split()[number]
    tens, units = divmod(number, 10)
    return f"{_TENS.split()[tens - 2]}-{_words(units)}".removesuffix("-zero")


def _ordinal_words(number: int) -> str:
    tens, dash, last = _words(number).rpartition("-")
    if last.endswith("y"):
        return f"{last[:-1]}ieth"
    return tens + dash + _IRREGULAR.get(last, f"{last}th")
