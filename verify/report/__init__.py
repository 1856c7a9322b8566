"""What a run found, as a page, as files for people and programs, and on the terminal."""

from typing import TYPE_CHECKING

from derivations.lazy import lazy_names

if TYPE_CHECKING:
    from verify.report.files import write_junit, write_page, write_report
    from verify.report.page import Page, Section
    from verify.report.plot import check_plot_path, draw
    from verify.report.tabulate import Table

__all__ = ["Page", "Section", "Table", "check_plot_path", "draw", "write_junit", "write_page", "write_report"]

__getattr__ = lazy_names(
    __name__,
    Page="page",
    Section="page",
    Table="tabulate",
    check_plot_path="plot",
    draw="plot",
    write_junit="files",
    write_page="files",
    write_report="files",
)
