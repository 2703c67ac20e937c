"""What each metric of these analyses means, by the metric's name. Reports and leaderboards show these sentences."""

from collections.abc import Mapping

from harness import Metric

MEANINGS = {
    "mse": "The mean squared error of the predictions, in the outcome's units squared. Lower is better, and 0 is "
    "perfect.",
    "r": "Pearson's correlation of predicted and observed scores. Higher is better: 1 is perfect, and 0 is chance.",
    "r_pooled": "One r over all folds together, as most papers report it. Under cross-validation it reads a "
    "little low.",
    "r_dis": "What r would be if the questionnaire had no noise of its own. Higher is better, and 1 is ideal.",
    "r_between": "The r of people's mean scores: can it tell one person from another? Higher is better, and 1 is "
    "perfect.",
    "r_within": "The r of each person's ups and downs: can it follow one person's posts? Higher is better, and 1 is "
    "perfect.",
    "macro_f1": "The balance of precision and recall, averaged over the classes. Higher is better, and 1 is perfect.",
    "macro_precision": "The share of a class's predictions that are right, averaged over the classes. 1 is perfect.",
    "macro_recall": "The share of a class's members that are found, averaged over the classes. 1 is perfect.",
    "under_rated": "The share of the highest class that is put in a lower one. Lower is better, and 0 is perfect.",
    "gain": "How much language adds to the controls. Higher is better, and 0 means nothing at all.",
    "calibration_slope": "How far the outcome rises for each point of prediction. 1 is ideal, and under 1 is too "
    "extreme.",
    "calibration_intercept": "The outcome where the prediction is 0. With a slope of 1, 0 is ideal.",
    "auc": "The chance that a case is ranked above a non-case. Higher is better: 1 is perfect, and 0.5 is chance.",
    "sensitivity": "The share of cases that are flagged. Higher is better, and 1 is perfect.",
    "specificity": "The share of non-cases that are not flagged. Higher is better, and 1 is perfect.",
    "ppv": "The share of those flagged who are cases. Higher is better; it falls where cases are rarer.",
    "npv": "The share of those not flagged who are not cases. Higher is better; it rises where cases are rarer.",
    "prevalence": "The share who are cases. It describes the people, and not the model.",
}


def explained(metrics: Mapping[str, Metric], remark: str = "") -> dict[str, Metric]:
    """Give each metric the meaning of its name, followed by `remark`."""
    return {
        name: metric.model_copy(update={"meaning": f"{MEANINGS[name.removeprefix('author_')]} {remark}".strip()})
        for name, metric in metrics.items()
    }
