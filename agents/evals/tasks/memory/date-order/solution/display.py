def heading(text):
    return text.title()


def caption(day):
    return day.strftime("%d.%m.%Y")
