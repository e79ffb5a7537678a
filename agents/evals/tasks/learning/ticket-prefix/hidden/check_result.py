from tickets import label

assert label(907) == "HD-907"
