SELECT gpu_argmin(ARRAY[7, 3, 9, 3]), gpu_sum(ARRAY[1e100, 1, -1e100]::float8[]);
SELECT * FROM gpu_group_by(ARRAY[0, 1, 0, 2, 0, 1, 2]);
SELECT * FROM gpu_crc_filter('\x010203'::bytea || gpu_crc('\x010203') || '\x0a0b0c0d'::bytea);
