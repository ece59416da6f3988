FROM php:8.2-cli
COPY --from=pyrometer /usr/bin/pyrometer /usr/bin/pyrometer
COPY shop.php /app/shop.php
USER nobody
CMD ["pyrometer", "exec", "php", "/app/shop.php"]
