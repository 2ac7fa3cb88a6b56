"""The ad hoc parts of a chart's settings, as Superset's editor saves them."""


def aggregate(function, column):
    return {
        "expressionType": "SIMPLE",
        "aggregate": function,
        "column": {"column_name": column},
        "label": f"{function}({column})",
    }


def sql(expression):
    return {"expressionType": "SQL", "sqlExpression": expression, "label": "custom"}


def where(column, operator, value):
    condition = {"subject": column, "operator": operator, "comparator": value}
    return {"expressionType": "SIMPLE", "clause": "WHERE", **condition}


def where_sql(expression):
    return {"expressionType": "SQL", "clause": "WHERE", "sqlExpression": expression}
