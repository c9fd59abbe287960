def model(dbt, session):
    return dbt.ref("loads").select("name, grams * 2 as grams")
