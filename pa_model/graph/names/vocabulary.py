"""Word lists for name merging, in lower case and without periods."""

from pa_model.text.abbreviations import TITLES as _ABBREVIATED_TITLES


def _parse_words(text: str) -> frozenset[str]:
    return frozenset(text.split())


HONORIFICS = ("mr", "mrs", "ms", "miss")
"""Titles that distinguish people with the same surname."""

TITLES = (_ABBREVIATED_TITLES - {"st", "mt", "ft", "vs", "cf"}) | _parse_words("""
    miss sir dame doctor professor president vice former prime minister chancellor senator governor
    mayor judge justice secretary ambassador general colonel captain lieutenant sergeant admiral
    reverend chairman chairwoman ceo herr frau
""")

PARTICLES = _parse_words("al bin ben da das de del della der di do dos du el la le ten van von")
GENERATION_SUFFIXES = _parse_words("jr sr ii iii iv v vi vii viii xvi")
FUNCTION_WORDS = PARTICLES | _parse_words("a an and at by des et for für in of on the to und y")

FEMALE_NAMES = _parse_words("""
    ada alice ana angela ann anna anne barbara betty carol catherine christine claire deborah diana
    dorothy elena elizabeth emily emma eva fatima grace helen hillary jane jennifer jessica joan
    judith julia karen kate laura linda lisa margaret maria marie mary michelle nancy olga patricia
    priya rachel rebecca rosa ruth sara sarah sophie susan theresa
""")
MALE_NAMES = _parse_words("""
    adam ahmed alan albert alexander alfred ali andrew anthony antonio arthur ben bill bob brian
    carl carlos charles christian christopher daniel david donald edward eric francis frank fred
    gary george hans harry henry ian ivan jack jacques james jim joe johann john jorge jose joseph
    josé juan karl kevin louis luis marco mario mark martin matthew michael mike mohammed muhammad
    nicholas omar patrick paul pedro peter philip pierre richard robert roger ronald samuel sergei
    simon stephen steve steven thomas tim tom tomas tony vladimir walter william
""")
GIVEN_NAMES = FEMALE_NAMES | MALE_NAMES | _parse_words("alex andrea chris jan jean sam wei")
"""Frequent given names, by which a label for people is recognized."""

WELL_KNOWN_ACRONYMS = {
    "european union": ("EU",),
    "united kingdom": ("UK",),
    "united nations": ("UN",),
    "united states": ("US", "USA"),
    "united states of america": ("US", "USA", "United States"),
}
"""Texts use these without introducing them."""

LEGAL_FORMS = {
    **{word: word for word in _parse_words("ab ag asa bv gmbh kg kgaa llc llp lp nv oy oyj")},
    **{word: word for word in _parse_words("co corp inc ltd plc pte pty sa sarl se spa srl")},
    "company": "co",
    "corporation": "corp",
    "incorporated": "inc",
    "limited": "ltd",
}
"""Each spelling of a company's legal form, with its abbreviation."""

BUSINESS_WORDS = _parse_words("""
    airlines airways associates bancorp brands communications computer electronics enterprises
    group holding holdings industries international laboratories labs logistics motor motors
    networks partners pharmaceuticals platforms software solutions systems technologies technology
""")
"""Final words that the short form of a company's name omits."""

INSTITUTION_WORDS = _parse_words("""
    academy afc agency association bank church club college fc hospital hotel institute
    party records school studios university
""")
"""Final words whose omission may leave the name of a place or a person."""

ORGANIZATION_WORDS = (
    BUSINESS_WORDS
    | INSTITUTION_WORDS
    | LEGAL_FORMS.keys()
    | _parse_words("""
        administration alliance army assembly authority board bureau commission committee congress
        corps council court department division federation force foundation front fund government
        league ministry movement museum navy news office organisation organization parliament
        police press senate service society team trust union
    """)
)

PLACE_WORDS = _parse_words("""
    airport avenue bay beach bridge canal cape city coast county creek desert district empire falls
    fort gulf island islands kingdom lake mount mountain mountains mt municipality ocean park
    peninsula port province region republic river road san santa sea square state states strait
    street town township valley
""")

QUALIFIERS = _parse_words("""
    american baja british central dutch east eastern equatorial french great greater inner latin
    little lower middle new north northeast northern northwest old outer south southeast southern
    southwest upper west western
""")
"""First words that make the name of another place, as in "West Virginia"."""
