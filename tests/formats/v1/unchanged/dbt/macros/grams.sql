{% macro grams(column) %}{{ column }} * 1000{% endmacro %}
