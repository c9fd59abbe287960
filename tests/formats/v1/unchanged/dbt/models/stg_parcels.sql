select * from {{ source('raw', 'parcels') }}
