"""What a label says, however it was typed."""

from host.data.names import words

_SYNONYMS = {
    "fire": "1 1_0 true yes on alarm smoke smoky burn burning",
    "background": "0 0_0 false no off none normal clean clean_air clear quiet ambient baseline idle ok"
    " no_fire non_fire not_fire nofire no_smoke no_alarm",
    "smouldering": "smoldering smoulder smolder smouldering_fire smoldering_fire",
    "flaming": "flame flames flaming_fire",
    "cooking": "cook frying toast",
    "steam": "shower",
    "spray": "aerosol",
}
_PLAIN = {synonym: word for word, synonyms in _SYNONYMS.items() for synonym in synonyms.split()}


def plain_label(label: str) -> str:
    """`fire`, `background` or a scenario's kind for their usual spellings, or else its own words."""
    typed, plain = label.strip(), words(label)
    if not plain or typed.startswith("-"):  # a symbol is not an empty label, and -1 is not 1
        return typed
    return _PLAIN.get(plain, plain)
