def scale(ingredients, servings, wanted):
    """Amounts for `wanted` servings of a recipe written for `servings`."""
    factor = wanted / servings
    return {name: grams * factor for name, grams in ingredients.items()}


def total_weight(ingredients):
    return sum(ingredients.values())


def uses(ingredients, name):
    return ingredients.get(name, 0) > 0
