def build():
    return "site.zip"
