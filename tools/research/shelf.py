from ..definition import Tool
from .browsing import browser_tools
from .calculator import calculate
from .download import web_download
from .notes import notes_list, notes_read, notes_save, notes_search
from .reading import web_fetch, web_find
from .search import web_search


def tools() -> list[Tool]:
    web = [web_search, web_fetch, web_find, web_download]
    return [*web, *browser_tools(), notes_save, notes_search, notes_list, notes_read, calculate]
