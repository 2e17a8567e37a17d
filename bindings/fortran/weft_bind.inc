! The body of `bind` in weft.f90, for each type of `array`. Being a pointer, that keeps its bounds and is never copied.
    class(weft_simulation), intent(in) :: self
    character(*), intent(in) :: field
    integer, optional, intent(in) :: ghost(..)
    logical, optional, intent(in) :: on_gpu
    integer, optional, intent(out) :: stat
    type(c_ptr) :: address(0:most_dimensions)  ! of the first element, and of the next along each dimension
    integer(c_int64_t) :: lower(rank(array)), upper(rank(array)), at(most_dimensions)
    integer :: d

    if (.not. associated(array)) then
      call refuse_array(field, 'is neither allocated nor associated', stat)
      return
    else if (rank(array) > most_dimensions) then
      call refuse_array(field, 'has more than 7 dimensions; describe it with a weft_array', stat)
      return
    else if (is_contiguous(array) .neqv. is_contiguous_for_c(array)) then
      ! gfortran 12 gives such a pointer the address and strides of other elements.
      call refuse_array(field, 'is a component of an array of records; pass an array of its own', stat)
      return
    end if
    lower = lbound(array, kind=c_int64_t)
    upper = ubound(array, kind=c_int64_t)
    address = c_null_ptr
    do d = 0, merge(rank(array), -1, all(upper >= lower))
      at(:size(lower)) = lower
      where (dimension_numbers(:size(lower)) == d) at(:size(lower)) = min(lower + 1, upper)
      select rank (array)
      rank (0)
        address(d) = c_loc(array)
      rank (1)
        address(d) = c_loc(array(at(1)))
      rank (2)
        address(d) = c_loc(array(at(1), at(2)))
      rank (3)
        address(d) = c_loc(array(at(1), at(2), at(3)))
      rank (4)
        address(d) = c_loc(array(at(1), at(2), at(3), at(4)))
      rank (5)
        address(d) = c_loc(array(at(1), at(2), at(3), at(4), at(5)))
      rank (6)
        address(d) = c_loc(array(at(1), at(2), at(3), at(4), at(5), at(6)))
      rank (7)
        address(d) = c_loc(array(at(1), at(2), at(3), at(4), at(5), at(6), at(7)))
      end select
    end do
    call bind_elements(self, field, dtype, storage_size(array) / 8, address, lower, upper, ghost, on_gpu, stat)
