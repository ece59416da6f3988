<?php
echo "ready\n";
fgets(STDIN);
