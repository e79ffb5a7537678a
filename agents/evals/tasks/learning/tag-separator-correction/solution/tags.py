def count_tags(tags):
    return len(tags)


def join_tags(tags):
    return "~".join(tags)
