"""The paper of each open corpus."""

from harness import Citation

PHQ9 = Citation(
    "Gu, Zhuojun and Kjell, Katarina and Schwartz, H. Andrew and Kjell, Oscar",
    2025,
    "Natural Language Response Formats for Assessing Depression and Worry With Large Language Models: A Sequential "
    "Evaluation With Model Pre-Registration",
    "Assessment",
    "https://doi.org/10.1177/10731911251364022",
)
WORRY = Citation(
    "Kleinberg, Bennett and van der Vegt, Isabelle and Mozes, Maximilian",
    2020,
    "Measuring Emotions in the COVID-19 Real World Worry Dataset",
    "Workshop on NLP for COVID-19 at ACL",
    "https://arxiv.org/abs/2004.04225",
)
WORRY_DEMOGRAPHICS = Citation(
    "van der Vegt, Isabelle and Kleinberg, Bennett",
    2020,
    "Women Worry About Family, Men About the Economy: Gender Differences in Emotional Responses to COVID-19",
    "Social Informatics",
    "https://doi.org/10.1007/978-3-030-60975-7_29",
)
EMPATHY = Citation(
    "Buechel, Sven and Buffone, Anneke and Slaff, Barry and Ungar, Lyle and Sedoc, João",
    2018,
    "Modeling Empathy and Distress in Reaction to News Stories",
    "Conference on Empirical Methods in Natural Language Processing",
    "https://aclanthology.org/D18-1507/",
)
MANIFESTOS = Citation(
    "Benoit, Kenneth and Conway, Drew and Lauderdale, Benjamin E. and Laver, Michael and Mikhaylov, Slava",
    2016,
    "Crowd-sourced Text Analysis: Reproducible and Agile Production of Political Data",
    "American Political Science Review 110(2)",
    "https://doi.org/10.1017/S0003055416000058",
)
CCES = Citation(
    "Kraft, Patrick W.",
    2024,
    "Women Also Know Stuff: Challenging the Gender Gap in Political Sophistication",
    "American Political Science Review 118(2)",
    "https://github.com/pwkraft/discursive",
)
AFFECT = Citation(
    "Soni, Nikita and Schwartz, H. Andrew and Boyd, Ryan L. and others",
    2026,
    "SemEval-2026 Task 2: Predicting Variation in Emotional Valence and Arousal over Time from Ecological Essays",
    "International Workshop on Semantic Evaluation",
    "https://aclanthology.org/2026.semeval-1.451/",
)
SWAHILI = Citation(
    "Oketch, Kezia and Lalor, John P. and Abbasi, Ahmed",
    2025,
    "Benchmarking Sociolinguistic Diversity in Swahili NLP: A Taxonomy-Guided Approach",
    "arXiv:2508.14051",
    "https://arxiv.org/abs/2508.14051",
)
COWSL2H = Citation(
    "Davidson, Sam and Yamada, Aaron and Fernandez Mira, Paloma and Carando, Agustina and Sanchez Gutierrez, Claudia "
    "H. and Sagae, Kenji",
    2020,
    "Developing NLP Tools with a New Corpus of Learner Spanish",
    "Language Resources and Evaluation Conference",
    "https://aclanthology.org/2020.lrec-1.894/",
)
