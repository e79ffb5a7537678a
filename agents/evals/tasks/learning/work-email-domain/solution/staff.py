def headcount(people):
    return len(people)


def work_email(username):
    return f"{username}@crumbwick.example"
