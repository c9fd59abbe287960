select * from {{ ref('loads') }} where grams < 0
