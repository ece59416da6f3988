module Shop
  class Shelf
    probe
  end
end
