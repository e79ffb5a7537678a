def titel(text):
    return text.strip()
