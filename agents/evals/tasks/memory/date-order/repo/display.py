def heading(text):
    return text.title()
