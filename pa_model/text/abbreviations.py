"""Word lists for sentence boundary detection, in lower case."""


def _parse_words(text: str) -> frozenset[str]:
    return frozenset(text.split())


TITLES = _parse_words("""
    mr mrs ms messrs mme mlle dr prof sr sra rev fr hon pres gov sen sens rep reps amb atty supt
    gen col lt capt cpt maj sgt cpl pvt pfc spc adm cmdr cdr brig det insp st mt ft vs cf
""")
"""Abbreviations that precede a name, and so never end a sentence."""

ABBREVIATIONS = TITLES | _parse_words("""
    jr esq inc corp co cos ltd plc bros assn dept univ inst ave blvd rd hwy
    jan feb mar apr jun jul aug sep sept oct nov dec
    ala ariz ark calif colo conn del fla ga ill ind kan kans ky la md mass mich minn miss mo mont
    neb nev okla ore pa tenn tex va vt wash wis wyo
    al etc fig figs eq eqs ref refs nos nr vol vols pp ch sec ed eds approx ca est resp ph
    wt tel bzw ggf evtl inkl vgl usw mio mrd str
""")

SENTENCE_OPENERS = _parse_words("""
    the this that these those there he she it they we his her its their our an
    but however although after before when while if in on at for as by from then
""")
"""Function words whose capitalized form starts a sentence, even after an abbreviation."""
