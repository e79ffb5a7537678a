def count_tags(tags):
    return len(tags)
