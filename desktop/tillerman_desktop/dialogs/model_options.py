"""The form for one model's sizes, sampling and prices."""

from dataclasses import replace

from PySide6.QtWidgets import QLineEdit, QWidget

from tillerman.core.config import Effort, ModelOptions
from tillerman.core.errors import ConfigError
from tillerman.host.host import Host
from tillerman.host.settings import Settings
from tillerman.providers.efforts import of_dialect
from tillerman.providers.vendors import VENDORS
from tillerman_desktop.services import Services
from tillerman_desktop.ui.sheets import Form, Sheet, choice_box, number_in
from tillerman_desktop.ui.widgets import Label
from tillerman_desktop.ui.words import tr


def effort_titles() -> dict[Effort, str]:
    return {
        "none": tr("No thinking"),
        "minimal": tr("Minimal"),
        "low": tr("Low"),
        "medium": tr("Medium"),
        "high": tr("High"),
        "xhigh": tr("Very high"),
        "max": tr("Highest"),
    }


def offered_efforts(settings: Settings, label: str, chosen: Effort | None) -> dict[Effort, str]:
    """The titles of the efforts that a model's provider has, and of the one that is chosen."""
    titles = effort_titles()
    name = label.partition("/")[0]
    entry = settings.providers.get(name)
    vendor = entry.vendor() if entry else VENDORS.get(name)
    if vendor is None:
        return titles
    offered = (*of_dialect(vendor.dialect), chosen)
    return {effort: title for effort, title in titles.items() if effort in offered}


def model_choices(host: Host, *first: str) -> dict[str, str]:
    """The models for a drop-down list. `first` are listed even if unknown; "" is the default."""
    choices = {label: label or tr("The app's default") for label in first}
    for label, title in host.models.known().items():
        choices[label] = f"{title} ({label.partition('/')[0]})"
    return choices


async def edit_model_options(parent: QWidget, services: Services, label: str) -> None:
    known = services.host.settings.now.models.get(label, ModelOptions())
    sheet = Sheet(parent, services.tasks, label)
    form = sheet.form
    unset = tr("Not set")
    automatic = tr("As the server or the catalogue says")
    context = form.line(tr("Context size, in tokens"), known.context_window, automatic)
    output = form.line(tr("Output limit, in tokens"), known.max_output_tokens, unset)
    temperature = form.line(tr("Temperature"), known.temperature, unset)
    offered = offered_efforts(services.host.settings.now, label, known.reasoning_effort)
    efforts = {"": unset} | {str(key): title for key, title in offered.items()}
    effort = form.add(choice_box(tr("Reasoning effort"), efforts, known.reasoning_effort or ""))
    modes = {"": tr("Automatic"), "native": tr("Native"), "text": tr("Written as text")}
    mode = form.add(choice_box(tr("Tool calls"), modes, known.tool_mode or ""))
    prices = []
    if not label.startswith("local/"):
        prices = _price_fields(form, known)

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
        if prices:
            options = _with_prices(options, prices)
        await services.host.settings.change(["models", label], options)

    await sheet.ask(save)


async def edit_price(parent: QWidget, services: Services, label: str) -> None:
    known = services.host.settings.now.models.get(label, ModelOptions())
    sheet = Sheet(parent, services.tasks, tr("The price of {}").format(label))
    prices = _price_fields(sheet.form, known)
    change = services.host.settings.change
    await sheet.ask(lambda: change(["models", label], _with_prices(known, prices)))


def _price_fields(form: Form, known: ModelOptions) -> list[QLineEdit]:
    unit = tr("Prices are dollars for a million tokens. For a free model, enter 0 in both.")
    form.items.append(Label(unit, "muted", wrap=True))
    return [
        form.line(tr("Price of input"), known.input_price),
        form.line(tr("Price of output"), known.output_price),
        form.line(tr("Price of cached input"), known.cached_input_price, tr("As for input")),
    ]


def _with_prices(options: ModelOptions, fields: list[QLineEdit]) -> ModelOptions:
    for field in fields:
        field.setText(field.text().replace("$", "").replace(",", ".").strip())
    sent, written, cached = (number_in(field, float) for field in fields)
    if (sent is None) != (written is None) or (sent is None and cached is not None):
        raise ConfigError(tr("Enter the prices of both input and output, or leave all empty."))
    return replace(options, input_price=sent, output_price=written, cached_input_price=cached)
