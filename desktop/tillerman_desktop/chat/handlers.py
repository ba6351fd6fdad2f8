"""What the buttons in the transcript do."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import assert_never
from urllib.parse import urlsplit

from PySide6.QtCore import QSize
from PySide6.QtGui import QDesktopServices

from tillerman.core.errors import TillermanError
from tillerman.core.messages import Document, Image, Message, final_text
from tillerman.host.chats import edits, questions
from tillerman.host.chats.forms import values_of
from tillerman.host.chats.pending import ApprovalAnswer, OpenForm
from tillerman.host.chats.session import ChatSession
from tillerman.host.chats.undo import OUTSIDE
from tillerman.host.settings import ProviderSettings
from tillerman_desktop.chat.composer_controller import ComposerController
from tillerman_desktop.chat.opening import open_page, show_linked, use_file
from tillerman_desktop.chat.repeating import repeat, set_up
from tillerman_desktop.chat.saving import offer_to_save, save_image
from tillerman_desktop.chat.settings_bar import ChatSettingsBar
from tillerman_desktop.chat.undoing import undo
from tillerman_desktop.chat.waiting import WaitingGuide
from tillerman_desktop.dialogs.model_options import edit_price
from tillerman_desktop.dialogs.prompt import edit_prompt
from tillerman_desktop.dialogs.provider import edit_provider
from tillerman_desktop.services import Services
from tillerman_desktop.transcript import actions
from tillerman_desktop.transcript.control_views import picture
from tillerman_desktop.transcript.form_view import page_address
from tillerman_desktop.transcript.input_views import EditView
from tillerman_desktop.transcript.row_builder import RowBuilder
from tillerman_desktop.transcript.rows import EditRow
from tillerman_desktop.transcript.transcript import Transcript
from tillerman_desktop.ui.sheets import Sheet, show_image, show_text
from tillerman_desktop.ui.widgets import Label, copy
from tillerman_desktop.ui.words import one_line, tr


@dataclass
class Handlers:
    chat: ChatSession
    services: Services
    transcript: Transcript
    rows: RowBuilder
    settings_bar: ChatSettingsBar
    composer: ComposerController
    waiting: WaitingGuide

    async def handle(self, action: actions.Action) -> None:
        chat = self.chat
        transcript = self.transcript
        conversation = self.chat.history.conversation
        match action:
            case actions.Allow(key, always, with_later, with_results):
                self._answer(key, ApprovalAnswer(True, always, "", with_later, with_results))
            case actions.Deny(key, reason, with_later):
                self._answer(key, ApprovalAnswer(False, False, reason, with_later))
            case actions.Reconsider(key):
                chat.pending.early.pop(key, None)
                self.rows.update()
            case actions.GoToWaiting():
                self.waiting.go()
            case actions.AnswerForm(key, accepts):
                if form := chat.pending.forms.get(key):
                    await self._answer_form(form, accepts)
            case actions.Answer(key, text, mode):
                await questions.answer(chat, key, text)
                if mode:
                    await chat.pick_mode(mode)
                await self.handle(actions.Resume())
            case actions.Tick(key, position):
                chat.pending.toggle_move(key, position)
                self.rows.update()
            case actions.Cancel(key):
                if chat.live and chat.live.handle:
                    chat.live.handle.cancel(key)
            case actions.Resume(again):
                if again is None or await self._prepare_to_regenerate(again):
                    transcript.go_to_end()
                    self._focus_composer()
                    await chat.resume(again)
            case actions.Choose("model", then):
                afterwards = partial(self.handle, then) if then else None
                await self.settings_bar.choose_model(afterwards)
            case actions.Choose("key" | "workspace_id" as what, then):
                if await self._add_key(what == "workspace_id") and then:
                    await self.handle(then)
            case actions.Choose("workspace"):
                self.settings_bar.open_folder_menu()
            case actions.Choose("price"):
                await edit_price(transcript, self.services, self._unpriced_model())
            case actions.Choose():
                await chat.pick_agent("")
            case actions.Refresh():
                await self.services.navigator.refresh()
            case actions.Edit(message):
                self._open_editor(conversation.messages[message])
            case actions.DetachFromEdit(position):
                if edit := chat.drafts.editing:
                    kept = edit.attached[:position] + edit.attached[position + 1 :]
                    chat.drafts.edit(replace(edit, attached=kept))
            case actions.SendEdit():
                edit = chat.drafts.editing
                if edit and edit.parts:
                    await self.handle(actions.StopEditing())
                    await self.composer.submit(edit)
            case actions.StopEditing():
                chat.drafts.edit(None)
                self._focus_composer()
            case actions.LeaveField():
                self._focus_composer()
            case actions.Dismiss(key):
                self.rows.footer.dismissed.add(key)
                self.rows.update()
            case actions.Withdraw(queued):
                await edits.withdraw(chat, queued)
            case actions.ShowVersion(message):
                transcript.following = False
                await edits.show_branch_of(chat, message)
                if not any(view.row.message == message for view in transcript.views.values()):
                    rows = (at for at, row in enumerate(transcript.rows) if row.message == message)
                    transcript.reveal(next(rows, 0))
            case actions.TogglePin(message):
                await edits.toggle_pin(chat, message)
            case actions.Undo(run, redo):
                await undo(transcript, self.services, chat, [run], redo)
            case actions.ShowFiles(run):
                self.services.navigator.open_review(run)
            case actions.Copy(message):
                text = final_text(conversation.thread(message))
                self._copy(text or conversation.messages[message].text)
            case actions.SaveReply(message):
                reply = conversation.messages[message]
                text = final_text(conversation.thread(message)) or reply.text
                await offer_to_save(transcript, self.services, chat, text, reply)
            case actions.SavePrompt(text):
                await edit_prompt(transcript, self.services, text)
            case actions.SetUpRoutine(proposed, key):
                await set_up(self.services, chat, proposed, key)
            case actions.Repeat(request, answer):
                await repeat(self.services, chat, request, answer)
            case actions.ShowCited(source, message):
                reply_text = conversation.messages[message].text if message else ""
                self.services.navigator.open_source(source, reply_text)
            case actions.ShowLinked(path):
                await show_linked(self.services, chat.plan().workspace, path)
            case actions.CopyCode(block):
                self._copy(transcript.code(block))
            case actions.OpenPage(block):
                await open_page(self.services, transcript.code(block))
            case actions.ShowSource(text):
                await show_text(transcript, self.services.tasks, tr("Source"), text)
            case actions.Enlarge(image):
                await show_image(transcript, self.services.tasks, image)
            case actions.UseFile():
                await use_file(self.services, action)
            case actions.ShowAttachment(part):
                await self._show_attachment(part)
            case actions.Toggle(key):
                self._toggle(key)
            case actions.GoToStart():
                await chat.history.load_back_to(None)
                transcript.go_to(0)
            case _:
                assert_never(action)

    def _answer(self, key: str, answer: ApprovalAnswer) -> None:
        pending = self.chat.pending
        if answer.with_later and answer.allow:
            # More of them may be shown by now than when the question was put.
            pending.allow_early(pending.later.get(key, ()))
        pending.answer(key, answer)
        if key in pending.approvals:
            self._focus_composer()
        else:
            self.rows.update()

    def _toggle(self, key: str) -> None:
        transcript = self.transcript
        transcript.following = False  # What opens must not push its own line away.
        count = len(transcript.rows)
        self.rows.toggle(key)
        added = len(transcript.rows) - count
        for position, view in list(transcript.views.items()):
            if added > 0 and view.row.key == key:
                transcript.show_rows(position, position + added)
                break
        transcript.arrange(may_follow=True)

    def _focus_composer(self) -> None:
        page = self.settings_bar.page
        if page.isVisible():
            page.composer.field.setFocus()

    async def _answer_form(self, form: OpenForm, accepts: bool) -> None:
        request = form.request
        try:
            values = await values_of(request.schema, form.entered) if accepts else None
        except TillermanError as error:
            form.problem = str(error)
            self.rows.update()
        else:
            if accepts:
                address = page_address(request.url)
                if address:
                    QDesktopServices.openUrl(address)
            form.settle(values)
            self._focus_composer()
        self.transcript.go_to_end()

    def _open_editor(self, message: Message) -> None:
        transcript = self.transcript
        self.chat.drafts.begin_edit(message)
        for position in (at for at, row in enumerate(transcript.rows) if isinstance(row, EditRow)):
            if position not in transcript.views or position == transcript.top:
                transcript.reveal(position)
            view = transcript.views.get(position)
            if isinstance(view, EditView):
                view.field.setFocus()
        transcript.following = False  # A reply that streams would carry the editor away.

    async def _prepare_to_regenerate(self, request: str) -> bool:
        """End the live run, and ask about the files that the answer changed. False cancels."""
        chat = self.chat
        is_wanted = True
        await chat.stop_and_wait()
        runs = []
        if await chat.host.store.changing_runs(chat.scope):
            runs = await edits.changing_runs_after(chat, request)
        if runs:
            sheet = Sheet(self.transcript, self.services.tasks, tr("Regenerate"))
            turns = await chat.host.store.turn_changes(chat.scope, runs)
            changed = chain.from_iterable(turn.files for turn in turns.values())
            names = one_line(", ".join(dict.fromkeys(changed)), 300)
            text = tr("Unless you undo them, the files that were changed since stay changed: {}")
            sheet.form.items.append(Label(text.format(names), wrap=True))
            first = sheet.form.switch(tr("Undo those changes first"), False, tr(OUTSIDE))
            is_wanted = await sheet.confirm(tr("Regenerate"))
            if is_wanted and first.isChecked():
                await undo(self.transcript, self.services, chat, runs)
        await chat.stop_and_wait()
        return is_wanted

    def _unpriced_model(self) -> str:
        """Name the latest model that reported no cost. A workflow may use several models."""
        replies = reversed(self.chat.history.conversation.messages.values())
        unpriced = (m.model for m in replies if m.usage and m.usage.cost is None)
        return next(unpriced, self.chat.plan().label)

    async def _add_key(self, needs_workspace_id: bool) -> bool:
        """Ask for the key of the chat's provider. An address from a flag becomes a provider."""
        ref = self.chat.plan().model()
        entry = self.chat.host.providers.entry(ref.provider, ref.base_url)
        if ref.base_url:
            name = urlsplit(self.chat.host.providers.address(ref)).netloc
            entry = ProviderSettings(name, entry.kind or entry.name, ref.base_url)
        entry = replace(entry, model=entry.model or ref.model)
        saved = await edit_provider(self.transcript, self.services, entry, needs_workspace_id)
        if saved and (ref.base_url or saved.model != entry.model):
            await self.chat.pick_model(f"{saved.name}/{saved.model}")
        return bool(saved)

    async def _show_attachment(self, part: Document | Image) -> None:
        if isinstance(part, Document):
            title = tr("{}, as the model reads it").format(part.name)
            await show_text(self.transcript, self.services.tasks, title, part.text)
            return
        sheet = Sheet(self.transcript, self.services.tasks, part.name or tr("Image"), 760)
        room = self.transcript.window().size().boundedTo(QSize(800, 800)) - QSize(100, 200)
        shown = Label()
        sheet.form.items.append(shown)
        shown.setPixmap(picture(part, room))
        save = sheet.button(tr("Save as…"), lambda: save_image(sheet, self.services, part))
        await sheet.ask(None, "", save)

    def _copy(self, text: str) -> None:
        copy(text)
        self.services.toasts.say(tr("Copied."), seconds=1.5)
