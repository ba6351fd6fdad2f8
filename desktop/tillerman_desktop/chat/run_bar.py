"""What the run is doing, with Pause and Stop."""

import math
import time

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFrame, QSizePolicy

from tillerman_desktop.model.activity import Activity
from tillerman_desktop.model.desk import Desk
from tillerman_desktop.ui.layouts import row
from tillerman_desktop.ui.widgets import Button, Elided
from tillerman_desktop.ui.words import as_tip, dollars, dotted, duration, one_line, tokens, tr


class RunBar(QFrame):
    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk = desk
        self.state, self.figures = Elided(), Elided("", "muted")
        self.pause = Button(tr("Pause"), lambda: desk.current.pause(), "quiet", "pause")
        self.stop = Button(tr("Stop"), lambda: desk.current.stop(), "plain", "stop")
        self.stop.setToolTip(as_tip(tr("Stop (Esc)")))
        self.setLayout(row(self.state, self.figures, self.pause, self.stop, margins=(4, 0, 0, 0)))
        self.state.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Preferred)
        self.figures.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._clock = QTimer(self, interval=500)
        self._clock.timeout.connect(lambda: desk.changed.emit(True))
        self.hide()
        for signal in (desk.changed, desk.switched):
            signal.connect(self._refresh)

    def _refresh(self) -> None:
        activity, run = self._desk.current.activity, self._desk.current.run
        if activity is None or activity.approvals:
            self._clock.stop()
        elif not self._clock.isActive():
            self._clock.start()
        self.setVisible(activity is not None)
        if activity is None:
            return
        step, figures = activity.step, [duration(max(activity.seconds // 1, 1))]
        if run and run.id == activity.root and (count := run.input_tokens + run.output_tokens):
            figures += [tokens(count), tr("price unknown") if run.unpriced else dollars(run.cost)]
        self.figures.setText(
            dotted(tr("Step {} of {}").format(step.step, step.max_steps) if step else "", *figures)
        )
        self.state.setText(self._state(activity))
        self.state.setToolTip(as_tip(activity.retry[0].error.message if activity.retry else ""))
        self.pause.setEnabled(activity.handle is not None and not activity.pausing)

    def _state(self, activity: Activity) -> str:
        if activity.token.cancelled:
            return tr("Stopping…")
        if activity.approvals:
            return tr("Waiting for your approval")
        if activity.retry and (left := activity.retry[1] - time.monotonic()) > 0:
            retry = activity.retry[0]
            text = tr("Retry {} of {} in {} s: {}")
            return text.format(
                retry.attempt, retry.max_retries, math.ceil(left), one_line(retry.error.message)
            )
        if activity.pausing:
            return tr("Pausing after this step…")
        if activity.compacting:
            return tr("Summarising earlier messages…")
        if activity.handle is None and self._desk.downloads.all:
            return tr("Waiting for the download…")
        if self._desk.host.local.loading:
            return tr("Loading the model…")
        streams = activity.streams.values()
        if streams and not any(
            each.text.fragments() or each.reasoning.fragments() for each in streams
        ):
            return tr("Waiting for the model…")
        return tr("Writing…") if streams else tr("Working…")
