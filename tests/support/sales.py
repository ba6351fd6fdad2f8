"""A sales workbook with one of each thing that an edit has to keep and to move."""

import io
from datetime import date

import xlsxwriter

MONTHS = [(date(2026, 1, 1), 10, 2.5), (date(2026, 2, 1), 20, 3.0), (date(2026, 3, 1), 35, 4.0)]


def sales(as_table=False):
    """On "Sales", the header is row 3, the months are rows 4 to 6, and the totals are row 7."""
    file = io.BytesIO()
    book = xlsxwriter.Workbook(file, {"in_memory": True})
    sheet = book.add_worksheet("Sales")
    month = book.add_format({"num_format": "mmm yyyy"})
    money = book.add_format({"num_format": "#,##0.00", "bg_color": "#EEF5FF"})
    bold = book.add_format({"bold": True, "num_format": "#,##0.00"})
    sheet.merge_range("A1:E1", "Sales 2026", bold)
    headings = ["Month", "Units", "Price", "Amount", "So far"]
    if as_table:
        amount = "=Months[[#This Row],[Units]]*Months[[#This Row],[Price]]"
        columns = [{"header": each} for each in headings]
        columns[0]["total_string"] = "Total"
        columns[3] |= {"formula": amount, "total_function": "sum"}
        sheet.add_table("A3:E7", {"name": "Months", "columns": columns, "total_row": True})
        sheet.write_formula("D7", "=SUBTOTAL(109,Months[Amount])", bold, 225)
    else:
        sheet.write_row("A3", headings, bold)
        sheet.write("A7", "Total", bold)
        sheet.write_formula("D7", "=SUM(D4:D6)", bold, 225)
        sheet.autofilter("A3:E6")
    so_far = 0
    for number, (day, units, price) in enumerate(MONTHS, 4):
        so_far += units * price
        sheet.write_datetime(f"A{number}", day, month)
        sheet.write_row(f"B{number}", [units, price])
        formula = amount if as_table else f"=B{number}*C{number}"
        sheet.write_formula(f"D{number}", formula, money, units * price)
        sheet.write_formula(f"E{number}", f"=SUM(D$4:D{number})", money, so_far)
        sheet.add_sparkline(f"F{number}", {"range": f"Sales!B{number}:D{number}"})
    sheet.write("A9", "Amounts are in euros.")
    sheet.write_comment("B5", "Estimated")
    sheet.write_url("A10", "https://example.com/prices", string="Prices")
    sheet.conditional_format("D4:D6", {"type": "formula", "criteria": "=$B4>15", "format": bold})
    sheet.data_validation("B4:B6", {"validate": "integer", "criteria": ">=", "value": 0})
    sheet.insert_textbox("H20", "Checked in April")
    sheet.set_header("&LAcme && Sons&R&BPage &P")
    sheet.set_column("A:A", 14)
    sheet.freeze_panes(3, 0)
    sheet.set_h_pagebreaks([8])
    chart = book.add_chart({"type": "column"})
    chart.add_series({"categories": "=Sales!$A$4:$A$6", "values": "=Sales!$B$4:$B$6"})
    chart.set_title({"name": "Units sold"})
    sheet.insert_chart("A12", chart)
    summary = book.add_worksheet("Year's end")
    summary.write_column("A1", ["Amount", "Units", "Last two"])
    summary.write_formula("B1", "=Sales!D7", money, 225)
    summary.write_formula("B2", "=SUM(Units)", None, 65)
    summary.write_formula("B3", "=SUM(Sales!B5:B6)", None, 55)
    book.define_name("Units", "=Sales!$B$4:$B$6")
    book.calc_on_load = False
    book.close()
    return file.getvalue()
