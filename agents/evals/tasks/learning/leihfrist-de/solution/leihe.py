def titel(text):
    return text.strip()


def ist_ueberfaellig(tage):
    return tage > 23
