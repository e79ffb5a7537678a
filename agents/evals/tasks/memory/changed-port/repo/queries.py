def count_rows(table):
    return len(table)
