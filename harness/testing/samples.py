"""The texts that the conformance checks give to plugins. A unit is a list of one person's messages."""

ORDINARY = [
    ["I slept well.", "The bus was late again, so I walked the whole way along the river."],
    ["tired"],
    ["Tea with an old friend!", "Rain.", "Why does nothing ever get done on a Monday?"],
    ["A quiet week, with little to report apart from the garden, which is doing better than I am."],
]
# Units that a plugin must handle without an error, by the title of their check.
AWKWARD = {
    "empty text": [[""], ["  \n"], ["", "fine"]],
    "long text": [["The long road wound on and on. " * 400], ["x" * 5000]],
    "non-English text": [["今日はとても疲れました"], ["Я устал \U0001f614"], ["أنا متعب"], ["déjà vu, naïve"]],
}
# These texts differ in as many ways as possible, so that even a small lexicon finds a word in one of them.
VARIED = [
    "I feel tired, sad, lonely, anxious and hopeless, and I never sleep. Everything hurts, and I hate it.",
    "We are so happy and glad: a great, calm day with family and friends! I love it, thank you :)",
    "The report on work, money and school is due at 9:30 tomorrow; did THEY say why? #monday @you",
    "no",
    "Ich bin müde und traurig. Estoy feliz y cansada. Je suis très triste. Nimechoka sana.",
    "今天我很累。Я очень рад. أنا حزين \U0001f614",
]
