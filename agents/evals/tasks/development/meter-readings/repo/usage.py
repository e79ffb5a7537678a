import csv

MONTHLY_KWH = {"january": 312, "february": 287}


def month_total(path):
    with open(path, newline="") as file:
        return sum(int(row["kwh"]) for row in csv.DictReader(file))


def year_so_far():
    return sum(MONTHLY_KWH.values())
