set search_path = raw;
create table parcels (id int, weight numeric, note text, grams numeric generated always as (weight * 1000) stored);
comment on column parcels.note is 'Refresh token: issued at login';
alter table parcels rename column note to remark;
create function heavy(weight numeric) returns boolean language sql as 'select weight > 20';
