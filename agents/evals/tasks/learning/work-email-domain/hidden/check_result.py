from staff import headcount, work_email

assert work_email("sales1") == "sales1@crumbwick.example"
assert work_email("baker") == "baker@crumbwick.example"
assert headcount(["a", "b"]) == 2
