"""What language adds to the controls."""

from harness import Analysis, Findings, Inference, Metric, Options, Run, Table

from .regression import correlation, mse, squared_errors, with_predictions


class ControlsGain(Analysis[Options]):
    def analyse(self, run: Run) -> Findings:
        models = {
            "controls alone": with_predictions(run, (fit.from_controls for fit in run.fits)),
            "language alone": with_predictions(
                run, (run.refit(fold, controls=False).predictions for fold in run.folds)
            ),
            "both": run.predictions,
        }
        inference = Inference.of(run.predictions)
        test = inference.test(squared_errors(models["controls alone"]) - squared_errors(models["both"]))
        gain = Metric(
            label="MSE gain over controls",
            **test.difference._asdict(),
            method=inference.method("paired t interval"),
            better="higher",
        )
        table = Table(
            name="controls",
            title="Controls and language",
            columns={"model": ""}
            | dict.fromkeys(("MSE", "MSE low", "MSE high"), "#.5g")
            | dict.fromkeys(("r", "r low", "r high"), ".4f"),
            rows=[
                [name, *mse(frame, inference).values(), *correlation(frame, inference).values()]
                for name, frame in models.items()
            ],
            note=f"The gain is the MSE of the controls alone, less that of both: paired t = {test.statistic:.3f}, "
            f"p = {test.p:.3g}. Low and high bound a 95% interval ({gain.method}).",
        )
        return Findings(metrics={"gain": gain}, tables=[table])
