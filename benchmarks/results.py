"""A benchmark's figures, as Markdown, with each target met or missed."""


class Results:
    def __init__(self):
        self.missed = []

    def table(self, title, *headings):
        print(f"\n### {title}\n")
        self.row(*headings)
        self.row(*["---"] * len(headings))

    def row(self, *cells):
        print(f"| {' | '.join(map(str, cells))} |", flush=True)

    def at_least(self, what, value, target, form="{:.2f}x"):
        return self._judged(what, value >= target, form.format(value), f"≥ {form.format(target)}")

    def at_most(self, what, value, target, form="{:.2f}x"):
        return self._judged(what, value <= target, form.format(value), f"≤ {form.format(target)}")

    def _judged(self, what, is_met, value, target):
        if not is_met:
            self.missed.append(f"{what}: {value}, wanted {target}")
        return f"{value} ({target}{'' if is_met else ', **missed**'})"


def seconds(timing):
    return f"{timing.seconds:.2f} s"
