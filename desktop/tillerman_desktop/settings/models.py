"""Built-in models, and the options of any model."""

from dataclasses import replace

from tillerman.config import ModelOptions
from tillerman.errors import ConfigError
from tillerman.files import size_label
from tillerman.host.chats.prompt import SYSTEM_PROMPT
from tillerman.local import catalogue
from tillerman.threads import in_thread
from tillerman_desktop.dialogs.download_bars import DownloadBars
from tillerman_desktop.settings.page import Page, heading, hint
from tillerman_desktop.ui.layouts import Item, card, entry, row
from tillerman_desktop.ui.picker import Option, Picker
from tillerman_desktop.ui.sheets import choice_box, choose_paths, number_in, text_area
from tillerman_desktop.ui.widgets import Button
from tillerman_desktop.ui.words import dotted, one_line, tr


class ModelsPage(Page):
    @staticmethod
    def title() -> str:
        return tr("Models")

    async def items(self) -> list[Item]:
        host, slot = self.host, self.slot
        memory, models = await in_thread(
            lambda: (
                host.local.available_memory,
                {m: host.local.has(m) for m in host.models.built_in()},
            )
        )
        items: list[Item] = [
            hint(
                tr(
                    "Use one for new chats. They run on this machine, which has {} of memory free."
                ).format(size_label(memory))
            )
        ]
        items += [
            DownloadBars(self.services),
            *(self._local(model, present, memory) for model, present in models.items()),
        ]
        items.append(
            row(
                Button(tr("From Hugging Face…"), slot(self._name_one)),
                Button(tr("From a GGUF file…"), slot(self._pick_file)),
                None,
            )
        )
        items += [heading(tr("Options by model")), hint(tr("Only what you set is sent."))]
        for label in dict.fromkeys(
            filter(None, [host.settings.now.model, *host.settings.now.models])
        ):
            given = host.settings.now.models.get(label, ModelOptions()).given()
            detail = dotted(*(f"{name} {value}" for name, value in given.items())) or tr(
                "Nothing is set."
            )
            items.append(
                card(
                    entry(
                        label, detail, Button(tr("Options"), slot(self._edit, label)).named(label)
                    )
                )
            )
        prompt = host.settings.now.system_prompt or SYSTEM_PROMPT
        items += [
            Button(tr("Options of another model…"), slot(self._choose_other)),
            heading(tr("The assistant")),
        ]
        return [
            *items,
            card(
                entry(
                    tr("System prompt"),
                    one_line(prompt),
                    Button(tr("Edit"), slot(self._edit_prompt)).named(tr("System prompt")),
                )
            ),
        ]

    def _local(self, model: catalogue.LocalModel, present: bool, memory: int) -> Item:
        in_use, use = (
            self.host.settings.now.model == f"local/{model.id}",
            self.slot(self.services.use_built_in, model.id),
        )
        fits = model.memory(catalogue.SMALLEST_CONTEXT) <= memory
        verdict = (
            tr("Recommended")
            if model == catalogue.recommended(memory)
            else ""
            if fits
            else tr("Too large for the free memory")
        )
        buttons = [
            Button(tr("In use") if in_use else tr("Use"), use)
            if present
            else Button(tr("Download"), use)
        ]
        buttons[0].named(model.title).setEnabled(not (present and in_use))
        if present or model not in catalogue.catalogue():
            buttons.append(
                Button(
                    tr("Remove {}").format(model.title),
                    self.slot(self._remove, model),
                    icon="trash",
                )
            )
        return card(
            entry(
                model.title,
                dotted(
                    verdict, size_label(model.size) if model.size else "", model.note or model.id
                ),
                *buttons,
            )
        )

    async def _remove(self, model: catalogue.LocalModel) -> None:
        text = (
            tr("Its download is deleted.")
            if model.repository
            else tr("Your file stays where it is.")
        )
        if await self.confirm(tr("Remove {}").format(model.title), text):
            self.host.downloads.cancel(model.id)
            await self.host.local.remove(model)
            await self.host.settings.change(["models", f"local/{model.id}"], None)

    async def _name_one(self) -> None:
        sheet = self.sheet(tr("A model from Hugging Face"))
        name = sheet.form.line(
            tr("GGUF file"),
            placeholder="owner/repository/file.gguf",
            hint=tr("The file's address works too."),
        )
        await sheet.ask(lambda: self.services.use_built_in(name.text()), tr("Download"))

    async def _pick_file(self) -> None:
        for path in await choose_paths(
            self.panel, tr("Choose a model"), filter=tr("Models (*.gguf);;All files (*)")
        ):
            await self.services.use_built_in(str(path))

    async def _choose_other(self) -> None:
        models, picker = self.host.models, Picker(self.panel.window(), tr("Choose a model"), [])

        def offer() -> None:
            picker.offer([Option(label, self.slot(self._edit, label)) for label in models.known()])

        offer()
        await models.fetch(offer)

    async def _edit(self, label: str) -> None:
        known, sheet = self.host.settings.now.models.get(label, ModelOptions()), self.sheet(label)
        form, unset = sheet.form, tr("Not set")
        context = form.line(
            tr("Context size, in tokens"),
            known.context_window,
            tr("As the server or the catalogue says"),
        )
        output = form.line(tr("Output limit, in tokens"), known.max_output_tokens, unset)
        temperature = form.line(tr("Temperature"), known.temperature, unset)
        efforts = {"": unset, "low": tr("Low"), "medium": tr("Medium"), "high": tr("High")}
        effort = form.add(choice_box(tr("Reasoning effort"), efforts, known.reasoning_effort or ""))
        modes = {"": tr("Automatic"), "native": tr("Native"), "text": tr("Written as text")}
        mode = form.add(choice_box(tr("Tool calls"), modes, known.tool_mode or ""))

        async def save() -> None:
            options = replace(
                known,
                context_window=number_in(context, int),
                max_output_tokens=number_in(output, int),
                temperature=number_in(temperature, float),
                reasoning_effort=effort.currentData() or None,
                tool_mode=mode.currentData() or None,
            )
            if not 0 <= (options.temperature or 0) <= 2:
                raise ConfigError(tr("The temperature must be from 0 to 2."))
            await self.host.settings.change(["models", label], options)

        await sheet.ask(save)

    async def _edit_prompt(self) -> None:
        sheet = self.sheet(tr("System prompt"))
        area = sheet.form.add(
            text_area(
                tr("For chats that have none of their own"), self.host.settings.now.system_prompt, 8
            )
        )
        await sheet.ask(
            lambda: self.host.settings.change(["system_prompt"], area.toPlainText().strip() or None)
        )
