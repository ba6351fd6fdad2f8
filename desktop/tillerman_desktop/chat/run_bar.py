"""The bar that shows a run's state and figures, with Pause and Stop."""

import math
import time

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFrame, QSizePolicy

from tillerman.host.chats.live_run import LiveRun
from tillerman.host.chats.session import ChatSession
from tillerman.tools.mcp.server_tools import tool_prefix
from tillerman.tools.titles import in_words
from tillerman_desktop.transcript.call_text import arriving_text, call_subject, tool_title
from tillerman_desktop.ui.layouts import row
from tillerman_desktop.ui.widgets import Button, Elided
from tillerman_desktop.ui.words import as_tip, dollars, dotted, duration, one_line, tokens, tr


class RunBar(QFrame):
    def __init__(self, chat: ChatSession) -> None:
        super().__init__()
        self._chat = chat
        self.state = Elided()
        self.figures = Elided("", "muted")
        self.pause = Button(tr("Pause"), chat.toggle_pause, "quiet", "pause")
        self.stop = Button(tr("Stop"), chat.stop, "plain", "stop")
        self.stop.setToolTip(as_tip(tr("Stop (Esc)")))
        self.setLayout(row(self.state, self.figures, self.pause, self.stop, margins=(4, 0, 0, 0)))
        self.state.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Preferred)
        self.figures.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._clock = QTimer(self, interval=500, singleShot=True)
        self.ticked = self._clock.timeout
        self.hide()

    def refresh(self) -> None:
        live = self._chat.live
        run = self._chat.history.run
        self.setVisible(live is not None)
        if live is None:
            return
        if not self._chat.pending.is_waiting:
            self._clock.start()
        step = ""
        if live.step and live.step.step > 1:
            is_near_limit = 2 * live.step.step > live.step.max_steps
            step = tr("Step {} of {}") if is_near_limit else tr("Step {}")
            step = step.format(live.step.step, live.step.max_steps)
        is_timed = live.root and not self._chat.pending.is_waiting
        figures = [step, duration(max(live.seconds // 1, 1)) if is_timed else ""]
        if run and run.id == live.root and (count := run.input_tokens + run.output_tokens):
            cost = dollars(run.cost) if run.cost else ""
            figures += [tokens(count), tr("price unknown") if run.unpriced else cost]
        self.figures.setText(dotted(*figures))
        self.state.setText(self._state(live))
        self.state.setToolTip(as_tip(live.retry[0].error.message if live.retry else ""))
        self.pause.setEnabled(live.handle is not None)
        self.pause.set_text(tr("Do not pause") if live.pausing else tr("Pause"))

    def _state(self, live: LiveRun) -> str:
        host = self._chat.host
        if host.store.is_waiting:
            return tr("Waiting for another program to release the database…")
        if live.token.cancelled:
            return tr("Stopping…")
        if self._chat.pending.approvals:
            return tr("Waiting for your approval")
        if form := next(iter(self._chat.pending.forms.values()), None):
            return tr("{} is waiting for your answer").format(in_words(form.request.server))
        if live.retry and (left := math.ceil(live.retry[1] - time.monotonic())) > 0:
            retry = live.retry[0]
            text = tr("Retry {0.attempt} of {0.max_retries} in {1} s: {2}")
            return text.format(retry, left, one_line(retry.error.message))
        if activity := self._chat.access.activity:
            return activity
        if live.pausing:
            return tr("Pausing after this step…")
        if live.compacting:
            return tr("Summarising earlier messages…")
        if live.handle is None and host.downloads.all:
            return tr("Waiting for the download…")
        if host.local.loading:
            return tr("Loading the model…")
        streams = live.streams.values()
        if call := next((each.call for each in streams if each.call), None):
            return arriving_text(call, tool_title(host, call.name))
        if any(each.text for each in streams):
            return tr("Writing…")
        if any(each.reasoning for each in streams):
            return tr("Thinking…")
        is_local = live.plan.label.startswith("local/")
        if is_local and streams and (share := host.local.prompt_read):
            return tr("Reading the conversation: {:.0%}").format(share)
        if streams:
            return tr("Waiting for the model…")
        if tool := live.tool:
            for name, connection in host.servers.connections.items():
                if connection.status == "reconnecting" and tool.name.startswith(tool_prefix(name)):
                    return tr("Connecting to {} again…").format(in_words(name))
            return dotted(
                tool_title(host, tool.name), one_line(call_subject(tool.name, tool.arguments), 40)
            )
        return tr("Working…")
